# One program per C file here: example_pick and so on. Each also runs as a test.
file(GLOB examples CONFIGURE_DEPENDS examples/*.c)
foreach(source ${examples})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE dynhlo_static m)
  if(DYNHLO_TESTS)
    add_test(NAME example_${name} COMMAND example_${name})
  endif()
endforeach()

# Only built, since it needs a model's weights.
add_executable(example_gpt2 examples/gpt2/run.c)
target_link_libraries(example_gpt2 PRIVATE dynhlo_static)
