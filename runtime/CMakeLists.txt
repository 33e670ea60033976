add_subdirectory(cache)
add_subdirectory(device)
add_subdirectory(io)
add_subdirectory(picture)

gk_layer(gk_executor SOURCES executor/datum.cpp executor/executor.cpp executor/outputs.cpp
          executor/fault_log.cpp executor/recording.cpp
  PUBLIC gk_device gk_io gk_ir PRIVATE gk_codegen gk_passes gk_plan)
gk_layer(gk_session
  SOURCES session/compare.cpp session/dry_run.cpp session/format.cpp session/host_calls.cpp
          session/measure.cpp session/session.cpp session/sources.cpp session/test_case.cpp
          session/names_read.cpp session/sampler.cpp session/value.cpp session/words.cpp
  PUBLIC gk_check gk_executor PRIVATE gk_codegen gk_passes gk_picture gk_plan)
gk_embed(gk_session FUNCTION gk::runtime::embedded_sampler FILES session/sampler.gk)

add_subdirectory(prebuilt)
add_subdirectory(api)
add_subdirectory(cli)
if(GK_PYTHON)
  add_subdirectory(python)
endif()

