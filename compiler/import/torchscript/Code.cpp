#include "compiler/import/torchscript/Code.h"

#include "compiler/import/torchscript/Parser.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc::torchscript {
namespace {

Class defineClass(const Statement &syntax, const SourceFile &file) {
  Class type{.name = syntax.target.text, .file = &file};
  type.kind = syntax.value.isName("Module")       ? Class::Module
              : syntax.value.isName("NamedTuple") ? Class::NamedTuple
              : syntax.value.isName("Enum")       ? Class::Enum
                                                  : Class::Plain;
  for (const Statement &member : syntax.body) {
    if (member.kind == Statement::Function)
      type.methods[member.target.text] = {&member, &file};
    else if (member.kind == Statement::Assign && member.target.kind == Expression::Name)
      type.constants[member.target.text] = &member.value;
  }
  return type;
}

template <typename T>
const T *find(const std::map<std::string_view, T> &definitions, std::string_view name) {
  auto found = definitions.find(name);
  return found == definitions.end() ? nullptr : &found->second;
}

} // namespace

const Function *Class::findMethod(std::string_view method) const { return find(methods, method); }

std::vector<std::string_view> Class::namesIn(std::string_view list) const {
  std::vector<std::string_view> names;
  if (const Expression *const *found = find(constants, list))
    for (const Expression &item : (*found)->operands)
      names.emplace_back(item.text);
  return names;
}

const Class *Code::findClass(std::string_view name) {
  const SourceFile *file = fileDefining(name);
  return file ? find(file->classes, lastPart(name)) : nullptr;
}

const Function *Code::findFunction(std::string_view name) {
  const SourceFile *file = fileDefining(name);
  return file ? find(file->functions, lastPart(name)) : nullptr;
}

const SourceFile *Code::fileDefining(std::string_view name) {
  std::string path = "code/" + std::string(qualifier(name));
  std::ranges::replace(path, '.', '/');
  path += ".py";
  if (auto found = files.find(path); found != files.end())
    return &found->second;
  if (!archive.contains(path))
    return nullptr;

  std::string text(archive.read(path).view());
  Block syntax;
  try {
    syntax = parse(text, tokens);
  } catch (const Error &error) {
    throw Error("cannot read the saved code in " + printable(path) + ", " + error.what());
  }
  SourceFile &file = files[path] = {path, std::move(text), std::move(syntax)};
  for (const Statement &statement : file.syntax) {
    if (statement.kind == Statement::Function)
      file.functions[statement.target.text] = {&statement, &file};
    else if (statement.kind == Statement::Class)
      file.classes[statement.target.text] = defineClass(statement, file);
  }
  return &file;
}

} // namespace tcc::torchscript
