add_executable(
  tcc
  Bench.cpp
  BenchReport.cpp
  Calibration.cpp
  Command.cpp
  CommandWording.cpp
  Compile.cpp
  Convert.cpp
  Evaluate.cpp
  Generate.cpp
  ImageOptions.cpp
  Inspect.cpp
  Interrupts.cpp
  Main.cpp
  ModelOptions.cpp
  Predict.cpp
  Run.cpp
  SampleOptions.cpp
  Scratch.cpp
  ShapeOptions.cpp
  TensorListing.cpp
  Terminal.cpp
  Train.cpp
  TrainingModel.cpp
  TrainingOptions.cpp)
target_link_libraries(tcc PRIVATE tcc_driver tcc_backend tcc_datasets tcc_generate tcc_timing)
set_property(SOURCE Main.cpp PROPERTY COMPILE_DEFINITIONS TCC_VERSION="${PROJECT_VERSION}")
