# scripts/fuzz configures with this sanitizer, which only Clang has.
if(DYNHLO_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer tests/fuzz/driver/fuzzer.c tests/fuzz/targets.c tests/fuzz/engines.c)
  target_link_libraries(fuzzer PRIVATE test_support dynhlo_objects)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # Unrolled and instrumented, the vector kernels would take ten minutes to compile.
  file(GLOB vector_kernels ${PROJECT_BINARY_DIR}/interp/fast/kernels/simd/*.c)
  set_property(SOURCE ${vector_kernels} APPEND PROPERTY COMPILE_OPTIONS -O0 -fno-sanitize=fuzzer-no-link)
endif()
