# The PJRT plugin, libdynhlo_pjrt.so. It finds the shared library beside itself.
set(generated_options ${generated_directory}/pjrt/options.pb-c.c
                      ${generated_directory}/pjrt/options.pb-c.h)
add_custom_command(
  OUTPUT ${generated_options}
  COMMAND ${PROTOC_C} --c_out=${generated_directory} pjrt/options.proto
  DEPENDS pjrt/options.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating C from pjrt/options.proto")

file(GLOB plugin_sources CONFIGURE_DEPENDS pjrt/*.c)
add_library(dynhlo_pjrt MODULE ${plugin_sources} ${generated_options})
target_include_directories(dynhlo_pjrt PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(dynhlo_pjrt SYSTEM PRIVATE ${generated_directory})
target_compile_definitions(dynhlo_pjrt PRIVATE DYNHLO_VERSION="${PROJECT_VERSION}")
target_link_libraries(dynhlo_pjrt PRIVATE dynhlo_shared PkgConfig::protobuf_c Threads::Threads)
set_target_properties(dynhlo_pjrt PROPERTIES INSTALL_RPATH $ORIGIN BUILD_RPATH_USE_ORIGIN ON)
