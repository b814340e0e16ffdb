add_library(tcc_import STATIC
  ChangedWeights.cpp
  GraphBuilder.cpp
  Import.cpp
  InputExtents.cpp
  Inputs.cpp
  KnownValues.cpp
  Measurements.cpp
  OutputLayers.cpp
  Problems.cpp
  Promotion.cpp
  Subgraph.cpp
  TrainingStep.cpp
  Weights.cpp)
target_link_libraries(tcc_import PUBLIC tcc_dialect tcc_evaluate tcc_io)

add_subdirectory(aten)
add_subdirectory(compose)
add_subdirectory(onnx)
add_subdirectory(pt2)
add_subdirectory(saved)
add_subdirectory(torchscript)
