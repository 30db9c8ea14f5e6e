string(COMPARE NOTEQUAL "${DYNHLO_SANITIZE}" "" sanitized)
target_compile_definitions(test_robustness PRIVATE SANITIZED=${sanitized})
