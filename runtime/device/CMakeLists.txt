gk_layer(gk_device
  SOURCES await.cpp guest.cpp kernel_table.cpp open.cpp profiler.cpp system.cpp
          cpu/command.cpp cpu/cpu_device.cpp cpu/fourier.cpp cpu/host_compiler.cpp cpu/workers.cpp
          cuda/context.cpp cuda/cuda_device.cpp cuda/cuda_stream.cpp cuda/driver.cpp cuda/nvrtc.cpp
          cuda/cufft.cpp cuda/graph.cpp cuda/thread_end.cpp cuda/toolkit.cpp
  PUBLIC gk_cache gk_device_limits gk_dtype PRIVATE gk_fmt gk_pocketfft Threads::Threads ${CMAKE_DL_LIBS})
