pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)

set(schemas proto/values.proto proto/annotations.proto proto/hlo.proto)
set(generated_directory ${PROJECT_BINARY_DIR}/generated)
list(TRANSFORM schemas REPLACE "(.*)\\.proto" "${generated_directory}/\\1.pb-c.c"
     OUTPUT_VARIABLE generated_sources)
list(TRANSFORM generated_sources REPLACE "c$" "h" OUTPUT_VARIABLE generated_headers)

file(MAKE_DIRECTORY ${generated_directory})
add_custom_command(
  OUTPUT ${generated_sources} ${generated_headers}
  COMMAND ${PROTOC_C} --c_out=${generated_directory} ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMENT "Generating C from the .proto files")

dynhlo_sources(proto/*.c)
target_sources(dynhlo_objects PRIVATE ${generated_sources} ${generated_headers})
target_include_directories(dynhlo_objects SYSTEM PUBLIC ${generated_directory})
target_link_libraries(dynhlo_objects PUBLIC PkgConfig::protobuf_c)
