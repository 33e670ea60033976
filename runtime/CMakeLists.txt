add_subdirectory(cache)
add_subdirectory(device)
add_subdirectory(io)
add_subdirectory(picture)
add_subdirectory(executable)
add_subdirectory(executor)
add_subdirectory(jit)

gk_layer(gk_session
  SOURCES session/compare.cpp session/files.cpp session/format.cpp session/format_spec.cpp session/kernel_prints.cpp session/loops.cpp session/host_calls.cpp
          session/measure.cpp session/session.cpp session/sources.cpp session/test_case.cpp
          session/draw.cpp session/names_read.cpp session/sampler.cpp session/standing.cpp session/value.cpp session/words.cpp
  PUBLIC gk_check gk_jit PRIVATE gk_picture)
gk_embed(gk_session FUNCTION gk::runtime::embedded_sampler FILES session/sampler.gk)

add_subdirectory(prebuilt)
add_subdirectory(api)
add_subdirectory(cli)
if(GK_PYTHON)
  add_subdirectory(python)
endif()

