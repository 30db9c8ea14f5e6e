pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
pkg_check_modules(cjson REQUIRED IMPORTED_TARGET libcjson)

dynhlo_sources(io/*.c)
target_link_libraries(dynhlo_objects PUBLIC PkgConfig::minizip PkgConfig::cjson)
