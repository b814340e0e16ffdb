add_library(
  tcc_training STATIC
  BatchGradients.cpp
  DatasetApi.cpp
  Evaluation.cpp
  EvaluationApi.cpp
  FitApi.cpp
  Objective.cpp
  Predictor.cpp
  PredictorApi.cpp
  Probabilities.cpp
  ReadAhead.cpp
  Rows.cpp
  SampleLayout.cpp
  Trainer.cpp
  TrainingObjective.cpp
  TrainingOutput.cpp
  TrainingState.cpp
  Wording.cpp)
target_link_libraries(tcc_training PUBLIC tcc_module)
target_sources(tcc_runtime PRIVATE $<TARGET_OBJECTS:tcc_training>)
