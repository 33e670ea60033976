gk_layer(gk_dsl
  SOURCES ast.cpp attributes.cpp diagnostic.cpp grammar.cpp literal.cpp parser.cpp source.cpp syntax_error.cpp
  PUBLIC gk_support PRIVATE gk_fmt taocpp::pegtl FastFloat::fast_float)
