add_library(tcc_generate STATIC Decoder.cpp GenerateApi.cpp Generator.cpp Sampler.cpp)
target_link_libraries(tcc_generate PUBLIC tcc_model)
target_sources(tcc_runtime PRIVATE $<TARGET_OBJECTS:tcc_generate>)
