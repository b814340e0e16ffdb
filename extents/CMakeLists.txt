add_library(tcc_extents STATIC Bounds.cpp Conditions.cpp Extent.cpp Ranges.cpp Ratio.cpp Sizes.cpp Text.cpp)
target_link_libraries(tcc_extents PUBLIC tcc_llvm tcc_support)
