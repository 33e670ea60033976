gk_layer(gk_dsl
  SOURCES ast.cpp diagnostic.cpp grammar.cpp literal.cpp parser.cpp source.cpp syntax_error.cpp
  PUBLIC gk_support PRIVATE fmt::fmt-header-only taocpp::pegtl FastFloat::fast_float)
