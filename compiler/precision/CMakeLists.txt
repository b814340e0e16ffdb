add_library(tcc_precision STATIC Layers.cpp Lower.cpp Balance.cpp NarrowCaches.cpp NarrowProducts.cpp
            NarrowWeights.cpp PackedMatrix.cpp Probes.cpp Quantization.cpp Requantize.cpp
            ScaleSearch.cpp UseIntegers.cpp)
target_link_libraries(tcc_precision PUBLIC tcc_transforms)
tcc_tablegen(tcc_precision Passes.td Passes.h.inc -gen-pass-decls -name Precision)
