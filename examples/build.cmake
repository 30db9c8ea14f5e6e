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
add_executable(example_smollm examples/smollm/chat.c examples/smollm/tokenizer.c)
target_link_libraries(example_smollm PRIVATE dynhlo_static)

add_executable(example_pjrt examples/pjrt/client.c)
target_include_directories(example_pjrt PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(example_pjrt PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(example_pjrt dynhlo_pjrt)
if(DYNHLO_TESTS)
  # Compared whole, so that a sanitizer's report fails it too.
  add_test(NAME example_pjrt COMMAND example_pjrt $<TARGET_FILE:dynhlo_pjrt>)
  set_tests_properties(example_pjrt PROPERTIES PASS_REGULAR_EXPRESSION "^1 4 9\n1 4 9 16 25\n$")
endif()
