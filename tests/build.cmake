pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)

file(GLOB support CONFIGURE_DEPENDS tests/support/*.c)
add_library(test_support OBJECT ${support})
target_link_libraries(test_support PUBLIC dynhlo_objects PkgConfig::criterion)
target_link_options(test_support INTERFACE LINKER:--wrap=system_allocate,--wrap=system_free)
target_compile_definitions(test_support PRIVATE BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")

# One program per folder of tests/: test_hlo, test_builder and so on.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/*/*_test.c)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS tests/${folder}/*.c)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_support dynhlo_objects)
  target_compile_definitions(test_${folder} PRIVATE
    TEST_DATA="${PROJECT_SOURCE_DIR}/tests/${folder}/data"
    PROJECT_DIRECTORY="${PROJECT_SOURCE_DIR}" BUILD_DIRECTORY="${PROJECT_BINARY_DIR}")
  include(tests/${folder}/build.cmake OPTIONAL)
  add_test(NAME ${folder} COMMAND test_${folder})
endforeach()
if(TARGET test_cli)
  add_dependencies(test_cli dynhlo)
endif()
