add_subdirectory(support)
add_subdirectory(storage)
add_subdirectory(io)
