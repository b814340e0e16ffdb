add_library(tcc_dialect STATIC Anchors.cpp Attributes.cpp Blocks.cpp Builder.cpp Dialect.cpp Forms.cpp
                               HostTensor.cpp Layout.cpp Narrow.cpp OpenAttributes.cpp Packing.cpp
                               Scalar.cpp Types.cpp Window.cpp)
target_link_libraries(tcc_dialect PUBLIC tcc_extents tcc_mlir tcc_support)
# Registering an op instantiates dozens of templates, none of them on a hot path.
set_source_files_properties(Attributes.cpp Dialect.cpp PROPERTIES COMPILE_OPTIONS -O0)

tcc_tablegen(tcc_dialect Base.td Dialect.h.inc -gen-dialect-decls)
tcc_tablegen(tcc_dialect Base.td Dialect.cpp.inc -gen-dialect-defs)
tcc_tablegen(tcc_dialect Interfaces.td Interfaces.h.inc -gen-op-interface-decls)
tcc_tablegen(tcc_dialect Interfaces.td Interfaces.cpp.inc -gen-op-interface-defs)
tcc_tablegen(tcc_dialect Enums.td Enums.h.inc -gen-enum-decls)
tcc_tablegen(tcc_dialect Enums.td Enums.cpp.inc -gen-enum-defs)
tcc_tablegen(tcc_dialect Attributes.td Attributes.h.inc -gen-attrdef-decls -attrdefs-dialect=tcc)
tcc_tablegen(tcc_dialect Attributes.td Attributes.cpp.inc -gen-attrdef-defs -attrdefs-dialect=tcc)

foreach(family Control Conv Elementwise Irregular Kernel Linear Norm Packed
               Plan Pool Reduce Region Shape State)
  tcc_tablegen(tcc_dialect ${family}Ops.td ${family}Ops.h.inc -gen-op-decls)
  tcc_tablegen(tcc_dialect ${family}Ops.td ${family}Ops.cpp.inc -gen-op-defs)
  target_sources(tcc_dialect PRIVATE ${family}Ops.cpp)
  set_source_files_properties(${family}Ops.cpp PROPERTIES COMPILE_OPTIONS -O0)
endforeach()

foreach(family Conv Elementwise Irregular Linear Norm Pool Reduce Shape)
  target_sources(tcc_dialect PRIVATE gradients/${family}.cpp)
endforeach()
