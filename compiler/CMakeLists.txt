add_subdirectory(evaluate)
