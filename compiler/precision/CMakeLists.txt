add_library(tcc_precision STATIC Layers.cpp Lower.cpp NarrowProducts.cpp Probes.cpp
            Quantization.cpp Requantize.cpp UseIntegers.cpp)
target_link_libraries(tcc_precision PUBLIC tcc_transforms)
tcc_tablegen(tcc_precision Passes.td Passes.h.inc -gen-pass-decls -name Precision)
