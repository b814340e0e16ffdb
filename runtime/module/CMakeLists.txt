add_library(tcc_module STATIC Loss.cpp Module.cpp ModuleApi.cpp Optimizer.cpp OptimizerApi.cpp
                              Pages.cpp Signature.cpp Step.cpp Weights.cpp Workers.cpp)
target_link_libraries(tcc_module PUBLIC tcc_model tcc_io PRIVATE tcc_core)
# A square root is vectorized only if it need not set errno.
set_source_files_properties(Optimizer.cpp PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno")
