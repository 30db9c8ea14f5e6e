pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson)

dynhlo_sources(io/*.c)
target_link_libraries(dynhlo_objects PUBLIC PkgConfig::zlib PkgConfig::cjson)
