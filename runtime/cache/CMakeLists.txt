gk_layer(gk_cache SOURCES disk_store.cpp module_cache.cpp
  PUBLIC gk_support PRIVATE gk_fmt gk_libxxhash Threads::Threads)
