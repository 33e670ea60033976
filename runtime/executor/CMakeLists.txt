gk_layer(gk_executor
  SOURCES batch.cpp block_pool.cpp datum.cpp executor.cpp fault_log.cpp faults.cpp guesses.cpp
          loops.cpp outputs.cpp plans.cpp recording.cpp steps.cpp warm_tape.cpp
  PUBLIC gk_device gk_executable gk_io)
