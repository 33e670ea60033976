set(gk_warnings -Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # g++ 12 gives these wrongly inside its own std::string and std::vector.
  list(APPEND gk_warnings -Wno-restrict -Wno-array-bounds)
endif()

# gk_layer(<name> SOURCES ... [PUBLIC ...] [PRIVATE ...]) adds the static library of one layer.
# Includes are written from the repository's root, as in "dsl/ast.hpp".
function(gk_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC ${layer_SOURCES})
  target_include_directories(${name} PUBLIC ${gk_SOURCE_DIR})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_compile_options(${name} PRIVATE ${gk_warnings})
  target_link_libraries(${name} PUBLIC ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
endfunction()

# Sets <list> to the targets of this folder and of those below it.
function(gk_collect_targets list folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${child} is_fetched)
    if(NOT is_fetched)
      gk_collect_targets(below ${child})
      list(APPEND targets ${below})
    endif()
  endforeach()
  set(${list} ${targets} PARENT_SCOPE)
endfunction()

# Sets <list> to the libraries in that property of the target, and those that they link publicly.
function(gk_linked_targets list target property)
  get_target_property(links ${target} ${property})
  list(TRANSFORM links REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1")
  set(all)
  foreach(link IN LISTS links)
    if(TARGET ${link})
      gk_linked_targets(further ${link} INTERFACE_LINK_LIBRARIES)
      list(APPEND all ${link} ${further})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES all)
  set(${list} ${all} PARENT_SCOPE)
endfunction()

# gk_enforce_layers(), after all targets are defined, makes the build fail if one of them includes a
# header of a target that it does not link. All share one include path, so the compiler cannot tell.
function(gk_enforce_layers)
  gk_collect_targets(targets ${PROJECT_SOURCE_DIR})
  set(description "set(targets ${targets})\n")
  foreach(target IN LISTS targets)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(listed ${target} SOURCES)
    list(FILTER listed INCLUDE REGEX "^[^$]*\\.[ch]pp$")
    set(sources)
    foreach(source IN LISTS listed)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${folder} NORMALIZE)
      cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} is_generated)
      if(NOT is_generated)
        cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        list(APPEND sources ${source})
      endif()
    endforeach()
    gk_linked_targets(links ${target} LINK_LIBRARIES)
    string(APPEND description "set(${target}_sources ${sources})\nset(${target}_links ${links})\n")
  endforeach()
  set(description_file ${PROJECT_BINARY_DIR}/layers.cmake)
  file(CONFIGURE OUTPUT ${description_file} CONTENT "${description}")

  # The script lists the files that it read, so that it runs again when one of them changes.
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_layers.cmake)
  set(stamp ${PROJECT_BINARY_DIR}/layers.checked)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DDESCRIPTION=${description_file}
            -DSTAMP=${stamp} -P ${script}
    DEPENDS ${description_file} ${script}
    DEPFILE ${stamp}.d
    COMMENT "Checking that each target includes only what it links"
    VERBATIM)
  add_custom_target(gk_layers ALL DEPENDS ${stamp})
endfunction()
