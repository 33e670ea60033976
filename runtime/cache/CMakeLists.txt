gk_layer(gk_cache SOURCES disk_store.cpp module_cache.cpp PRIVATE fmt::fmt-header-only gk_libxxhash Threads::Threads)
