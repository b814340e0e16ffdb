add_subdirectory(support)
add_subdirectory(storage)
