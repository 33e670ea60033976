gk_layer(gk_driver SOURCES check_script.cpp dry_run.cpp examples.cpp explain.cpp fingerprint.cpp
          pipeline.cpp precedents.cpp variables.cpp
  PUBLIC gk_check gk_plan PRIVATE gk_codegen gk_passes)

# The version ends in a digest of all that decides which plans are made, and how they are cached.
file(GLOB_RECURSE compiler_sources CONFIGURE_DEPENDS
  ${gk_SOURCE_DIR}/compiler/*.?pp ${gk_SOURCE_DIR}/compiler/*.cuh ${gk_SOURCE_DIR}/dsl/*.?pp
  ${gk_SOURCE_DIR}/stdlib/*.gk ${gk_SOURCE_DIR}/runtime/executable/*.?pp
  ${gk_SOURCE_DIR}/runtime/jit/*.?pp)
set(version_script ${gk_SOURCE_DIR}/cmake/write_version.cmake)
add_custom_command(
  OUTPUT version.cpp
  COMMAND ${CMAKE_COMMAND} -DRELEASE=${gk_VERSION} "-DFILES=${compiler_sources}"
          -DOUTPUT=version.cpp -P ${version_script}
  DEPENDS ${compiler_sources} ${version_script} ${gk_SOURCE_DIR}/CMakeLists.txt
  VERBATIM)
target_sources(gk_driver PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
