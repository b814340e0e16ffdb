add_library(tcc_calibration STATIC Importance.cpp Measurements.cpp Planner.cpp ProbeCompiler.cpp
            SampleChecks.cpp)
target_link_libraries(tcc_calibration PUBLIC tcc_frontend tcc_model tcc_precision)
