gk_layer(gk_prebuilt SOURCES builder.cpp encoding.cpp finder.cpp folder.cpp
  PUBLIC gk_session PRIVATE gk_codegen gk_plan gk_libxxhash)
