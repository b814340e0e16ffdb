add_library(tcc_pipeline STATIC Pipeline.cpp)
target_link_libraries(tcc_pipeline PUBLIC tcc_codegen tcc_lowering tcc_precision tcc_transforms)

add_library(tcc_driver STATIC Batches.cpp Build.cpp Driver.cpp Plans.cpp Training.cpp Translate.cpp
                              WeightsBlob.cpp)
target_link_libraries(tcc_driver PUBLIC tcc_backend tcc_import tcc_pipeline)

# Lowering the precision runs the model.
target_sources(tcc_driver PRIVATE LowerPrecision.cpp Measurements.cpp SampleChecks.cpp Trial.cpp)
target_link_libraries(tcc_driver PUBLIC tcc_model)
