# Models get the core as bitcode (see compiler/backend), from the portable sources and those of
# their system's folder. This library serves its tests and lint, and the rest of the runtime.
set(portable Checksum.c Cpu.c Entry.c Extents.c Instance.c Measure.c Overlap.c Pool.c Run.c Shares.c
             Signal.c State.c Training.c TrainingEntry.c WeightsFile.c Workspace.c)
set(linux linux/Affinity.c linux/Cgroup.c linux/Files.c linux/System.c)
add_library(tcc_core STATIC ${portable} ${linux})
set_target_properties(tcc_core PROPERTIES portable_sources "${portable}"
                                          linux_sources "${linux}"
                                          windows_sources "windows/Files.c;windows/System.c"
                                          wasm_sources wasm/System.c)
target_compile_definitions(tcc_core PRIVATE _GNU_SOURCE)
find_package(Threads REQUIRED)
target_link_libraries(tcc_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
