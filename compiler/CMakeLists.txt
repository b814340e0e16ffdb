add_subdirectory(backend)
add_subdirectory(evaluate)
add_subdirectory(import)
