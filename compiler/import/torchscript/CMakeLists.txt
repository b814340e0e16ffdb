target_sources(tcc_import PRIVATE
  Builtins.cpp
  Code.cpp
  ContainerBuiltins.cpp
  Expressions.cpp
  Importer.cpp
  Lexer.cpp
  ModelInputs.cpp
  NumberBuiltins.cpp
  Operators.cpp
  Parser.cpp
  Place.cpp
  SavedValues.cpp
  Statements.cpp
  StringBuiltins.cpp
  Tensors.cpp
  Upgrades.cpp
  Value.cpp)
