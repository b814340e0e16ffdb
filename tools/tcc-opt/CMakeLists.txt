add_executable(tcc-opt Main.cpp)
target_link_libraries(tcc-opt PRIVATE tcc_driver)
