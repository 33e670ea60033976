gk_layer(gk_commands SOURCES commands.cpp PUBLIC gk_prebuilt PRIVATE gk_codegen gk_plan)

add_executable(gk_program main.cpp)
target_compile_definitions(gk_program PRIVATE GK_VERSION="${gk_VERSION}")
target_link_libraries(gk_program PRIVATE gk_commands CLI11::CLI11)
set_target_properties(gk_program PROPERTIES OUTPUT_NAME gk RUNTIME_OUTPUT_DIRECTORY ${gk_BINARY_DIR})
