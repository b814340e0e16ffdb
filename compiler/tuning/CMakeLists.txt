add_library(tcc_tuning STATIC Autotune.cpp Choices.cpp Trial.cpp)
target_link_libraries(tcc_tuning PUBLIC tcc_codegen tcc_labels tcc_timing)
