gk_layer(gk_commands
  SOURCES commands.cpp progress.cpp terminal.cpp timing.cpp tool_commands.cpp
          repl/definitions.cpp repl/line_editor.cpp repl/repl.cpp repl/repl_commands.cpp
          repl/text_editor.cpp repl/transcript.cpp repl/versions.cpp
  PUBLIC gk_prebuilt PRIVATE gk_format gk_libedit gk_lsp)

add_executable(gk_program main.cpp manuals.cpp)
target_compile_definitions(gk_program PRIVATE GK_VERSION="${gk_VERSION}")
target_link_libraries(gk_program PRIVATE gk_commands gk_stdlib CLI11::CLI11)
set_target_properties(gk_program PROPERTIES OUTPUT_NAME gk RUNTIME_OUTPUT_DIRECTORY ${gk_BINARY_DIR})
