# What a wheel holds beside the Python sources: the shared library, the PJRT plugin and the command.
# The target dynhlo_python builds them, and only the component `python` installs them.

# The package reads its declarations from the headers.
file(GLOB headers CONFIGURE_DEPENDS include/dynhlo/*.h)
set(declarations ${PROJECT_BINARY_DIR}/declarations.txt)
add_custom_command(OUTPUT ${declarations} COMMAND ${CMAKE_COMMAND} -E cat ${headers} > ${declarations}
                   DEPENDS ${headers})
add_custom_target(dynhlo_python DEPENDS ${declarations})
add_dependencies(dynhlo_python dynhlo_shared dynhlo_pjrt dynhlo)

set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${declarations} DESTINATION dynhlo ${in_wheel})
install(TARGETS dynhlo_pjrt LIBRARY DESTINATION dynhlo ${in_wheel})

# A wheel cannot hold symbolic links, so the library has just the name that the plugin asks for.
get_target_property(abi dynhlo_shared SOVERSION)
install(PROGRAMS $<TARGET_FILE:dynhlo_shared> DESTINATION dynhlo RENAME libdynhlo.so.${abi} ${in_wheel})

if(NOT SKBUILD) # scripts/wheel installs into an unpacked wheel.
  set(SKBUILD_SCRIPTS_DIR dynhlo-${PROJECT_VERSION}.data/scripts)
endif()
install(TARGETS dynhlo RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} ${in_wheel})
