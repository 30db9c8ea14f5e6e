pkg_check_modules(sleef REQUIRED IMPORTED_TARGET GLOBAL sleef)
target_link_libraries(dynhlo_objects PUBLIC PkgConfig::sleef)

file(GLOB kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.c)
file(GLOB simd_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/simd/*.c)
target_sources(dynhlo_objects PRIVATE ${kernel_sources})

# Compiles `sources`, of simd/, into `target` for vectors of `bytes`. Other arguments are flags.
function(dynhlo_simd target sources isa bytes)
  # The first two flags let the compiler turn the loops that are marked for it into vector code.
  # Nothing unwinds through these many small functions, whose tables would take 100 KB.
  set(flags -fopenmp-simd -fno-trapping-math -fno-strict-aliasing -Wno-psabi -falign-loops=32
            -fno-asynchronous-unwind-tables ${ARGN})
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    # Left to itself, GCC turns selects into branches, and copies of one vector into memcpy.
    list(APPEND flags --param=vect-epilogues-nomask=0 -fno-thread-jumps
                      -fno-tree-loop-distribute-patterns)
    # Few x86-64 processors lack AVX2, so their kernels are kept small.
    if(bytes GREATER 16 OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
      set(floats.c_flags -funroll-loops --param=max-unroll-times=4 --param=max-completely-peel-times=1)
      set(integers.c_flags ${floats.c_flags})
      set(reduce.c_flags -fpeel-loops)
    endif()
    set(products.c_flags -fpeel-loops)
    set(weights.c_flags -fpeel-loops)
    set(fourier.c_flags -fpeel-loops)
    set(triangles.c_flags -fpeel-loops)
  else()
    list(APPEND flags -Wno-pass-failed)
  endif()
  foreach(source ${sources})
    get_filename_component(name ${source} NAME)
    set(variant ${PROJECT_BINARY_DIR}/interp/fast/kernels/simd/${isa}_${name})
    file(CONFIGURE OUTPUT ${variant} CONTENT "#include \"interp/fast/kernels/simd/${name}\"\n")
    set(options ${flags} ${${name}_flags})
    set_source_files_properties(${variant} PROPERTIES
      COMPILE_OPTIONS "${options}" COMPILE_DEFINITIONS "ISA=${isa};VECTOR_BYTES=${bytes}")
    target_sources(${target} PRIVATE ${variant})
  endforeach()
endfunction()

dynhlo_simd(dynhlo_objects "${simd_sources}" portable 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  dynhlo_simd(dynhlo_objects "${simd_sources}" avx2 32 -mavx2 -mfma -mf16c)
  dynhlo_simd(dynhlo_objects "${simd_sources}" avx512 64
              -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c -mprefer-vector-width=512)
endif()
