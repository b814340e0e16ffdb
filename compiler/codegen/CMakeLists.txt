add_library(tcc_codegen STATIC Alternatives.cpp Cells.cpp CostModel.cpp Dots.cpp ExpandDots.cpp ExpandMath.cpp
            ChainCosts.cpp FormChains.cpp FormTasks.cpp FormWaves.cpp Indices.cpp Lanes.cpp LowerToLLVM.cpp Machine.cpp Nest.cpp
            OpenChains.cpp PackedForms.cpp PackWeights.cpp PlanMemory.cpp Prefetch.cpp
            RegisterTile.cpp Retile.cpp Schedule.cpp SignedDots.cpp TileLoops.cpp Tiling.cpp Vectorize.cpp
            WeightNames.cpp math/Exponentials.cpp math/Periodic.cpp math/Polynomials.cpp
            math/Saturating.cpp)
target_link_libraries(tcc_codegen PUBLIC tcc_lowering tcc_target tcc_transforms)
tcc_tablegen(tcc_codegen Passes.td Passes.h.inc -gen-pass-decls -name Codegen)
