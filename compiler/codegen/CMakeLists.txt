gk_layer(gk_codegen SOURCES dialect.cpp expression_printer.cpp group_instruction.cpp labels.cpp paste.cpp
  print.cpp spelling.cpp writer.cpp PUBLIC gk_plan gk_routine)
file(GLOB headers CONFIGURE_DEPENDS headers/*.cuh)
gk_embed(gk_codegen FUNCTION gk::codegen::embedded_headers FILES ${headers})
