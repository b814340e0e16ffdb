target_sources(tcc_import PRIVATE
  BytecodeCheck.cpp
  Copying.cpp
  Format.cpp
  Importer.cpp
  TextCheck.cpp)
