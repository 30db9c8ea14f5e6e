dynhlo_sources(interp/custom_calls/*.c)

# LAPACK is opened when a module first needs it, so nothing links against it.
target_link_libraries(dynhlo_objects PUBLIC ${CMAKE_DL_LIBS})
