# What a wheel holds beside the Python sources: the shared library, the PJRT plugin and the command.

# A wheel cannot hold symbolic links, so the library has one name, without a version.
set_property(TARGET dynhlo_shared PROPERTY VERSION)
set_property(TARGET dynhlo_shared PROPERTY SOVERSION)
<<<<<<< HEAD
install(TARGETS dynhlo_shared LIBRARY DESTINATION dynhlo)

# The package reads its declarations from the headers.
file(GLOB headers ${PROJECT_SOURCE_DIR}/include/dynhlo/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
execute_process(COMMAND ${CMAKE_COMMAND} -E cat ${headers}
                OUTPUT_FILE ${PROJECT_BINARY_DIR}/declarations.txt)
install(FILES ${PROJECT_BINARY_DIR}/declarations.txt DESTINATION dynhlo)

=======
install(TARGETS dynhlo_shared dynhlo_pjrt LIBRARY DESTINATION dynhlo)
>>>>>>> 5671e7b (Add a PJRT plugin, and register it with JAX)
install(TARGETS dynhlo RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
