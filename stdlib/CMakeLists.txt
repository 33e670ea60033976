gk_layer(gk_stdlib SOURCES stdlib.cpp)
gk_embed(gk_stdlib FUNCTION gk::stdlib::embedded_files
  FILES math.gk nn.gk stats.gk linalg.gk solvers.gk arrays.gk order.gk random.gk
        rounding.gk signal.gk complex.gk fourier.gk types.gk)
