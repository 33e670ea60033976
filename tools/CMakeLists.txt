gk_layer(gk_text
  SOURCES text/folders.cpp text/gap.cpp text/mending.cpp text/outline.cpp text/tokens.cpp
  PUBLIC gk_dsl PRIVATE gk_dtype gk_fmt)
gk_layer(gk_format SOURCES format/format.cpp format/lines.cpp format/page.cpp format/spacing.cpp
  PUBLIC gk_text)
gk_layer(gk_analysis SOURCES analysis/analysis.cpp
  PUBLIC gk_driver gk_text)
