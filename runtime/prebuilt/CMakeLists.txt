gk_layer(gk_prebuilt SOURCES builder.cpp empty_results.cpp finder.cpp folder.cpp stored_plans.cpp
  PUBLIC gk_session PRIVATE gk_codegen gk_libxxhash)
