add_library(tcc_export STATIC ElementwiseNodes.cpp GraphWriter.cpp IndexingNodes.cpp LayerNodes.cpp
                              Messages.cpp Onnx.cpp Preparation.cpp)
target_link_libraries(tcc_export PUBLIC tcc_io tcc_transforms)
