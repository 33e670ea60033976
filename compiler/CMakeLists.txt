add_subdirectory(ir)
add_subdirectory(check)
add_subdirectory(passes)
add_subdirectory(plan)
