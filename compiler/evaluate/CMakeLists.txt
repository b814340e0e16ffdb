add_library(tcc_evaluate STATIC Evaluator.cpp ExtentEvaluator.cpp Formula.cpp Irregular.cpp)
target_link_libraries(tcc_evaluate PUBLIC tcc_dialect)
