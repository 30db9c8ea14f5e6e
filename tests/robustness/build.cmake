string(COMPARE NOTEQUAL "${DYNHLO_SANITIZE}" "" sanitized)
target_compile_definitions(test_robustness PRIVATE SANITIZED=${sanitized})

add_executable(test_threads tests/robustness/threads/main.c tests/robustness/programs.c)
target_link_libraries(test_threads PRIVATE test_support dynhlo_objects)
add_test(NAME threads COMMAND test_threads)
