add_subdirectory(cache)
add_subdirectory(device)
add_subdirectory(io)

gk_layer(gk_executor SOURCES executor/datum.cpp executor/executor.cpp executor/outputs.cpp
  PUBLIC gk_device gk_io gk_ir PRIVATE gk_codegen gk_passes gk_plan)
gk_layer(gk_session
  SOURCES session/compare.cpp session/dry_run.cpp session/format.cpp session/host_calls.cpp
          session/measure.cpp session/session.cpp session/sources.cpp session/test_case.cpp session/value.cpp
  PUBLIC gk_check gk_executor PRIVATE gk_passes gk_plan)
gk_layer(gk_commands SOURCES cli/commands.cpp PUBLIC gk_session PRIVATE gk_codegen gk_plan)

add_executable(gk_program cli/main.cpp)
target_compile_definitions(gk_program PRIVATE GK_VERSION="${gk_VERSION}")
target_link_libraries(gk_program PRIVATE gk_commands CLI11::CLI11)
set_target_properties(gk_program PROPERTIES OUTPUT_NAME gk RUNTIME_OUTPUT_DIRECTORY ${gk_BINARY_DIR})
