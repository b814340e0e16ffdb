target_sources(tcc_import PRIVATE
  ControlFlow.cpp
  Formulas.cpp
  Guards.cpp
  Interpreter.cpp
  NewShapes.cpp
  Operators.cpp
  Program.cpp
  Pt2Importer.cpp
  Schema.cpp
  Scope.cpp
  StandIns.cpp)
