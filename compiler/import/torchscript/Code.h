#pragma once

#include "compiler/import/torchscript/Syntax.h"
#include "runtime/io/ZipArchive.h"

#include <map>

namespace tcc::torchscript {

struct SourceFile;

struct Function {
  const Statement *syntax = nullptr;
  const SourceFile *file = nullptr;
};

struct Class {
  enum Kind : uint8_t { Plain, Module, NamedTuple, Enum };

  Kind kind = Plain;
  std::string name;
  const SourceFile *file = nullptr;
  std::map<std::string_view, Function> methods;
  /// What the body assigns: constants, an enum's members, and lists such as `__parameters__`.
  std::map<std::string_view, const Expression *> constants;

  const Function *findMethod(std::string_view method) const;
  /// The strings of a list such as `__parameters__`, which may be absent.
  std::vector<std::string_view> namesIn(std::string_view list) const;
};

struct SourceFile {
  /// Its name in the archive.
  std::string path;
  std::string text;
  Block syntax;
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, Class> classes;
};

/// The classes and functions of an archive, by names such as "__torch__.models.Net". A file is
/// parsed when it is first needed.
class Code {
public:
  explicit Code(const ZipArchive &archive) : archive(archive) {}

  const Class *findClass(std::string_view name);
  const Function *findFunction(std::string_view name);

private:
  const SourceFile *fileDefining(std::string_view name);

  const ZipArchive &archive;
  std::map<std::string, SourceFile> files;
  int64_t tokens = 0;
};

/// What follows the last dot, or the whole name.
inline std::string_view lastPart(std::string_view name) { return name.substr(name.rfind('.') + 1); }
/// What precedes the last dot, or the whole name.
inline std::string_view qualifier(std::string_view name) { return name.substr(0, name.rfind('.')); }

} // namespace tcc::torchscript
