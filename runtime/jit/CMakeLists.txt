gk_layer(gk_jit SOURCES copier.cpp jit.cpp plan_cache.cpp translate.cpp
  PUBLIC gk_executor gk_driver)
