find_path(TCC_DLPACK_INCLUDE dlpack/dlpack.h REQUIRED)

add_library(tcc_storage STATIC Cast.cpp DLPack.cpp Serialization.cpp Shape.cpp SharedMemory.cpp
                               Storage.cpp StorageApi.cpp Tensor.cpp TensorApi.cpp)
target_include_directories(tcc_storage SYSTEM PRIVATE "${TCC_DLPACK_INCLUDE}")
target_link_libraries(tcc_storage PUBLIC tcc_support)
# GCC vectorizes the casts only with these.
set_source_files_properties(Cast.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
