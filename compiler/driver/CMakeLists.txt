add_library(tcc_pipeline STATIC Pipeline.cpp)
target_link_libraries(tcc_pipeline PUBLIC tcc_codegen tcc_lowering tcc_transforms)

add_library(tcc_driver STATIC Batches.cpp Build.cpp Driver.cpp Plans.cpp Training.cpp Translate.cpp
                              WeightsBlob.cpp)
target_link_libraries(tcc_driver PUBLIC tcc_backend tcc_import tcc_pipeline)
