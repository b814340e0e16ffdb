add_library(tcc_support STATIC DType.cpp)
