add_library(tcc_driver STATIC Driver.cpp PassRunner.cpp Pipeline.cpp)
target_link_libraries(tcc_driver PUBLIC tcc_calibration tcc_codegen tcc_export tcc_frontend tcc_translate
                      tcc_tuning)
