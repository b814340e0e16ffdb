add_library(tcc_lowering STATIC AnchorLowerings.cpp Describe.cpp LinalgBuilder.cpp Loops.cpp
            LowerChain.cpp LowerToLinalg.cpp LowerToLoops.cpp MergeKernels.cpp NarrowFactors.cpp
            Placement.cpp Region.cpp Winograd.cpp WinogradGradient.cpp WinogradStrips.cpp
            anchors/Attention.cpp anchors/AttentionGradients.cpp anchors/AttentionParts.cpp
            anchors/Conv.cpp anchors/Linear.cpp anchors/OneQuery.cpp anchors/Packed.cpp
            anchors/Pool.cpp anchors/QuantizeBlocks.cpp anchors/Reduce.cpp anchors/Scan.cpp
            anchors/Scatter.cpp anchors/Shape.cpp anchors/Sort.cpp anchors/Suppress.cpp
            anchors/Windows.cpp)
target_link_libraries(tcc_lowering PUBLIC tcc_dialect)
tcc_tablegen(tcc_lowering Passes.td Passes.h.inc -gen-pass-decls -name Lowering)
