# What a wheel holds beside the Python sources: the shared library and the command.

# A wheel cannot hold symbolic links, so the library has one name, without a version.
set_property(TARGET dynhlo_shared PROPERTY VERSION)
set_property(TARGET dynhlo_shared PROPERTY SOVERSION)
install(TARGETS dynhlo_shared LIBRARY DESTINATION dynhlo)
install(TARGETS dynhlo RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
