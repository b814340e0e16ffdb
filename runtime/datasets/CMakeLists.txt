# Samples and labels in files. They stay out of libtcc_runtime, which so needs no image library.
add_library(tcc_datasets STATIC ArrayPath.cpp DatasetFiles.cpp InputTensors.cpp LabelFiles.cpp
                                SampleFormat.cpp SampleStream.cpp)
target_link_libraries(tcc_datasets PUBLIC tcc_image tcc_labels tcc_training)
