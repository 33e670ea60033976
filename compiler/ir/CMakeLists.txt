gk_layer(gk_dtype SOURCES dtype.cpp fourier_kind.hpp scalar.cpp PRIVATE gk_fmt)
# What the runtime shares with the compiler: the arithmetic of a tape, and places in scripts.
gk_layer(gk_tape SOURCES dense.hpp evaluate.cpp op.cpp origin.cpp print.hpp site.cpp tape.cpp PUBLIC gk_dtype gk_dsl gk_fmt)
gk_layer(gk_ir SOURCES copier.cpp dependence.cpp exponential_folds.cpp folds.cpp graph.cpp graph_builder.cpp
          graph_builder_complex.cpp graph_builder_control.cpp groups.cpp
          kernel_builder.cpp kernel_builder_ranges.cpp listing.cpp nest.cpp node.cpp node_parts.cpp
          picks.cpp product_folds.cpp program.cpp shape_sources.cpp tracer.cpp verify.cpp
  PUBLIC gk_tape)
