# The shared and the static library: dynhlo::dynhlo and dynhlo::static. Each exports only hlo_*.

add_library(dynhlo_shared SHARED)
target_link_libraries(dynhlo_shared PRIVATE $<BUILD_INTERFACE:dynhlo_objects>)
# Raise SOVERSION in a release that breaks the ABI, and only then.
set_target_properties(dynhlo_shared PROPERTIES EXPORT_NAME dynhlo VERSION ${PROJECT_VERSION}
                      SOVERSION 0)
# Worker threads outlive every call, so dlclose must not unmap the code that they wait in.
target_link_options(dynhlo_shared PRIVATE LINKER:-z,nodelete)

# What a program that links the static library must link too, as plain library names.
get_target_property(linked dynhlo_objects LINK_LIBRARIES)
set(dependencies "")
foreach(item ${linked})
  if(item MATCHES "^PkgConfig::(.*)")
    list(APPEND dependencies ${${CMAKE_MATCH_1}_LIBRARIES})
  elseif(item STREQUAL "Threads::Threads")
    list(APPEND dependencies pthread)
  else()
    list(APPEND dependencies ${item})
  endif()
endforeach()
list(REMOVE_DUPLICATES dependencies)

if(DYNHLO_SANITIZE)
  add_library(dynhlo_static STATIC $<TARGET_OBJECTS:dynhlo_objects>)
else()
  # Merged into one object, whose internal names are then made local, so that they cannot clash
  # with those of the program.
  set(merged ${PROJECT_BINARY_DIR}/dynhlo.o)
  add_custom_command(
    OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:dynhlo_objects>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
    DEPENDS dynhlo_objects $<TARGET_OBJECTS:dynhlo_objects>
    COMMAND_EXPAND_LISTS VERBATIM COMMENT "Merging the static library")
  add_library(dynhlo_static STATIC ${merged})
endif()
target_link_libraries(dynhlo_static INTERFACE ${dependencies})
set_target_properties(dynhlo_static PROPERTIES EXPORT_NAME static LINKER_LANGUAGE C)

foreach(library dynhlo_shared dynhlo_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME dynhlo)
endforeach()
add_library(dynhlo::dynhlo ALIAS dynhlo_shared)
add_library(dynhlo::static ALIAS dynhlo_static)
