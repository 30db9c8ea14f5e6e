cmake_minimum_required(VERSION 3.18)
project(dynhlo VERSION 0.2.0 LANGUAGES NONE
        DESCRIPTION "Builds, analyses and runs XLA HLO with bounded dynamic dimensions")

include(cmake/prerequisites.cmake)
enable_language(C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(DYNHLO_TESTS "Build the tests" OFF)
option(DYNHLO_EXAMPLES "Build the examples" ${DYNHLO_TESTS})
option(DYNHLO_WERROR "Make warnings errors" OFF)
set(DYNHLO_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

# Optimized unless asked otherwise, also inside another project. The kernels are tuned at -O2.
if(NOT CMAKE_BUILD_TYPE OR CMAKE_BUILD_TYPE STREQUAL "Release")
  add_compile_options(-O2)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contracting a * b + c would change the roundings that define a program's result.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno
                    $<$<BOOL:${DYNHLO_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(DYNHLO_SANITIZE)
  add_compile_options(-fsanitize=${DYNHLO_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DYNHLO_SANITIZE})
endif()

find_package(Threads REQUIRED)

# Each folder adds its sources and dependencies to this target. Tests link it to reach internals.
add_library(dynhlo_objects OBJECT)
target_include_directories(dynhlo_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(dynhlo_objects PRIVATE DYNHLO_VERSION="${PROJECT_VERSION}")
target_link_libraries(dynhlo_objects PUBLIC m Threads::Threads)

# Adds the C files that the patterns match, at any depth, to the library.
function(dynhlo_sources)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(dynhlo_objects PRIVATE ${sources})
endfunction()

dynhlo_sources(hlo/*.c builder/*.c stablehlo/*.c api/*.c conformance/*.c interp/reference/*.c)
target_sources(dynhlo_objects PRIVATE interp/run_context.c)
if(NOT CMAKE_BUILD_TYPE OR CMAKE_BUILD_TYPE STREQUAL "Release")
  # Nothing waits on these for long, and the library is to stay small.
  file(GLOB_RECURSE seldom_run conformance/*.c stablehlo/write/*.c builder/transforms/pad/*.c)
  set_source_files_properties(${seldom_run} PROPERTIES COMPILE_OPTIONS -Os)
endif()
include(proto/build.cmake)
include(io/build.cmake)
include(interp/custom_calls/build.cmake)
include(interp/fast/build.cmake)
include(interp/fast/kernels/build.cmake)
include(cmake/libraries.cmake)
include(cli/build.cmake)
include(pjrt/build.cmake)
if(top_level)
  include(python/build.cmake)
  include(cmake/install.cmake)
endif()

if(DYNHLO_TESTS)
  enable_testing()
  include(tests/build.cmake)
endif()
if(DYNHLO_EXAMPLES)
  include(examples/build.cmake)
endif()
