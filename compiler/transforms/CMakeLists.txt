add_library(tcc_transforms STATIC AssignLayout.cpp BatchIndependence.cpp Decompose.cpp
            Differentiate.cpp FoldConstants.cpp FoldScales.cpp Fuse.cpp HoistChecks.cpp
            HoistElementwise.cpp HoistSlices.cpp KeyBounds.cpp LimitLiberties.cpp LongReductions.cpp
            RecognizeAttention.cpp Rewrite.cpp Sensitivity.cpp Simplify.cpp SinkConstants.cpp
            StreamAttention.cpp)
target_link_libraries(tcc_transforms PUBLIC tcc_dialect tcc_evaluate)
tcc_tablegen(tcc_transforms Passes.td Passes.h.inc -gen-pass-decls -name Transforms)
