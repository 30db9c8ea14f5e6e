# scripts/fuzz configures with this sanitizer, which only Clang has.
if(DYNHLO_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer tests/fuzz/driver/fuzzer.c tests/fuzz/targets.c tests/fuzz/engines.c)
  target_link_libraries(fuzzer PRIVATE test_support dynhlo_objects)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
