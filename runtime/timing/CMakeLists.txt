find_package(Threads REQUIRED)

add_library(tcc_timing STATIC Peak.cpp Simulation.cpp Timing.cpp)
target_link_libraries(tcc_timing PUBLIC tcc_model PRIVATE tcc_core Threads::Threads)
