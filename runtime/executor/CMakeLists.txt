gk_layer(gk_executor
  SOURCES datum.cpp executor.cpp fault_log.cpp faults.cpp outputs.cpp plans.cpp recording.cpp steps.cpp
  PUBLIC gk_device gk_executable gk_io)
