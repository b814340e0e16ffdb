add_library(tcc_translate STATIC Kernels.cpp Plans.cpp StateMemory.cpp WeightsBlob.cpp)
target_link_libraries(tcc_translate PUBLIC tcc_backend tcc_dialect)
