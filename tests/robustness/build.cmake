target_compile_definitions(test_robustness PRIVATE SANITIZED=$<BOOL:${DYNHLO_SANITIZE}>)
