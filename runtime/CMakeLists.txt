add_subdirectory(cache)
add_subdirectory(device)
