# Models get the core as bitcode (see compiler/backend). This library is for its tests and lint, and
# gives the compiler the checksum.
add_library(tcc_core STATIC Affinity.c Checksum.c Cpu.c Entry.c Extents.c Instance.c Measure.c
                            Overlap.c Pool.c Processor.c Run.c Shares.c Signal.c State.c Training.c
                            TrainingEntry.c WeightsFile.c Workspace.c)
target_compile_definitions(tcc_core PRIVATE _GNU_SOURCE)
find_package(Threads REQUIRED)
target_link_libraries(tcc_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
