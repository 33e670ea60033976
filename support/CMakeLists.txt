gk_layer(gk_support SOURCES stack.cpp stop_signal.cpp PUBLIC Threads::Threads)
