# The tests compile the workloads too.
gk_layer(gk_workloads SOURCES bench.cpp table.cpp PUBLIC gk_session gk_codegen gk_plan)

add_executable(gk_bench main.cpp neighbours.cpp overhead.cpp record.cpp scaling.cpp sweep.cpp
  workloads.cpp)
target_compile_options(gk_bench PRIVATE ${gk_warnings})
target_link_libraries(gk_bench PRIVATE gk gk_workloads CLI11::CLI11)
set_target_properties(gk_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${gk_BINARY_DIR})
