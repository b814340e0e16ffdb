add_library(tcc_target STATIC AArch64.cpp Target.cpp Wasm.cpp X86.cpp)
target_link_libraries(tcc_target PUBLIC tcc_support tcc_llvm)
