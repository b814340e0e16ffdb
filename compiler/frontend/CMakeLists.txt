add_library(tcc_frontend STATIC Batches.cpp Entries.cpp Head.cpp Substitution.cpp TiedState.cpp Training.cpp)
target_link_libraries(tcc_frontend PUBLIC tcc_import tcc_transforms)
