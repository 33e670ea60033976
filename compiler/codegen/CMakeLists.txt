gk_layer(gk_codegen SOURCES cpu.cpp cuda.cpp spelling.cpp value_printer.cpp wrap.cpp writer.cpp PUBLIC gk_ir)
file(GLOB headers CONFIGURE_DEPENDS headers/*.cuh)
gk_embed(gk_codegen FUNCTION gk::codegen::embedded_headers FILES ${headers})
