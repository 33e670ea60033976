gk_layer(gk_text
  SOURCES text/folders.cpp text/gap.cpp text/mending.cpp text/outline.cpp text/tokens.cpp text/topics.cpp
  PUBLIC gk_dsl PRIVATE gk_dtype gk_fmt)
gk_layer(gk_format SOURCES format/format.cpp format/lines.cpp format/page.cpp format/spacing.cpp
  PUBLIC gk_text)
gk_layer(gk_analysis SOURCES analysis/analysis.cpp analysis/launches.cpp analysis/values.cpp
  PUBLIC gk_driver gk_text)
gk_layer(gk_names
  SOURCES names/library.cpp names/references.cpp names/script_file.cpp names/sight.cpp names/workspace.cpp
  PUBLIC gk_text PRIVATE gk_check gk_io gk_stdlib)
gk_layer(gk_assists SOURCES assists/hover.cpp assists/typing.cpp PUBLIC gk_analysis gk_names)
gk_layer(gk_lsp SOURCES lsp/documents.cpp lsp/positions.cpp lsp/requests.cpp lsp/serve.cpp lsp/server.cpp
  PUBLIC gk_assists nlohmann_json::nlohmann_json PRIVATE gk_format)
