# cmake --install and cpack: the libraries, plugin, headers and command, a CMake package and a .pc file.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS dynhlo_shared dynhlo_static EXPORT dynhlo
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS dynhlo)
install(TARGETS dynhlo_pjrt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/dynhlo TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/dynhlo)
install(EXPORT dynhlo NAMESPACE dynhlo:: FILE dynhlo-config.cmake DESTINATION ${package_directory})
# A release serves the programs of an older one, but for the breaks that CHANGELOG.md lists.
write_basic_package_version_file(dynhlo-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/dynhlo-config-version.cmake DESTINATION ${package_directory})

# Its paths are relative to itself, so that it is right under any --prefix.
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN dependencies " -l" private_libraries)
configure_file(cmake/dynhlo.pc.in dynhlo.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dynhlo.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The dynhlo maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0 | liblapack.so.3, graphviz")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libprotobuf-c-dev, libsleef-dev, zlib1g-dev, libcjson-dev")
include(CPack)
