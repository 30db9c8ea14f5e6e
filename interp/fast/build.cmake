file(GLOB fast_sources CONFIGURE_DEPENDS interp/fast/*.c)
target_sources(dynhlo_objects PRIVATE ${fast_sources})
dynhlo_sources(interp/fast/graph/*.c interp/fast/plan/*.c interp/fast/run/*.c interp/fast/codegen/*.c)
