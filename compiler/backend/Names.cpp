#include "compiler/backend/Names.h"

#include "compiler/backend/Backend.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <set>

namespace tcc {
namespace {

constexpr size_t maxNameLength = 100;

/// Keywords of C and C++, lower-case macros of their libraries, and our own parameters.
constexpr llvm::StringLiteral reservedWords =
    " alignas alignof and and_eq asm assert auto batch bitand bitor bool break case catch char"
    " class co_await co_return co_yield compl complex concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum errno explicit"
    " export extern false float for friend goto i386 if imaginary inline instance int linux long"
    " mutable namespace new noexcept noreturn not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires restrict return short signed sizeof"
    " static static_assert static_cast stderr stdin stdout struct switch template this"
    " thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned"
    " using virtual void volatile while xor xor_eq ";

/// With _create, _run or _destroy after them, these name functions of libc or of our runtime.
constexpr llvm::StringLiteral reservedPrefixes =
    " auth clnt cnd epoll memfd mtx pthread sem svc tcc tcc_model tcc_saver tcc_storage tcc_tensor"
    " thrd timer timerfd tss ";

/// These follow the model's name in its own functions.
constexpr llvm::StringLiteral reservedEntries =
    " copy_state create descriptor destroy last_error output_shapes profile reset reset_profile"
    " workspace_bytes workspace_bytes_for ";

bool isListed(llvm::StringRef list, const std::string &word) {
  return list.contains(" " + word + " ");
}

/// Each run of other characters becomes one underscore, and none leads or trails.
std::string toIdentifier(llvm::StringRef text) {
  std::string name;
  for (char c : text.take_front(maxNameLength)) {
    if (llvm::isAlnum(c))
      name += c;
    else if (!name.empty() && name.back() != '_')
      name += '_';
  }
  if (name.ends_with('_'))
    name.pop_back();
  return name;
}

} // namespace

std::string symbolPrefix(const std::string &requested, const std::string &output) {
  if (requested.empty()) {
    llvm::StringRef stem = llvm::sys::path::stem(output);
    if (stem != "lib")
      stem.consume_front("lib");
    std::string name = toIdentifier(stem);
    if (name.empty())
      return "model";
    return llvm::isDigit(name[0]) || isListed(reservedPrefixes, name) ? "model_" + name : name;
  }
  if (!isIdentifier(requested) || requested.size() > maxNameLength)
    throw Error("--name " + quote(requested) + " is not a C identifier; use at most " +
                std::to_string(maxNameLength) + " letters, digits and underscores, no digit first");
  if (isListed(reservedPrefixes, requested))
    throw Error("--name " + quote(requested) +
                " would clash with functions of the C library or of tcc; choose another");
  return requested;
}

void checkEntryNames(llvm::ArrayRef<std::string> names) {
  if (names.size() > TccMostEntries)
    throw Error("a model can have " + countedNoun(TccMostEntries, "entry point") + ", not " +
                std::to_string(names.size()));
  for (const std::string &name : names) {
    if (!isIdentifier(name) || name.size() > maxNameLength)
      throw Error("the entry point " + quote(name) + " needs a name of at most " +
                  std::to_string(maxNameLength) +
                  " letters, digits and underscores, no digit first");
    if (isListed(reservedEntries, name) || name.ends_with("_output_shapes") ||
        name.ends_with("_workspace_bytes_for"))
      throw Error("the entry point " + quote(name) +
                  " would clash with a function of the model's header; choose another name");
    if (llvm::count(names, name) > 1)
      throw Error("two entry points are called " + quote(name) + "; name each, as in NAME=MODEL");
  }
}

std::vector<std::string> parameterNames(const std::vector<std::string> &ports) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const std::string &port : ports) {
    // In lower case it is unlikely to be one of the user's macros.
    std::string stem = llvm::StringRef(toIdentifier(port)).lower();
    if (stem.empty() || llvm::isDigit(stem[0]) || stem.starts_with("tcc_") ||
        stem.ends_with("_t") || isListed(reservedWords, stem))
      stem = "the_" + stem;
    std::string name = stem;
    for (int suffix = 2; !taken.insert(name).second; ++suffix)
      name = stem + std::to_string(suffix);
    names.push_back(name);
  }
  return names;
}

std::vector<std::string> extentParameterNames(const std::vector<std::string> &extents,
                                              std::vector<std::string> ports) {
  ports.emplace_back("threads");
  llvm::append_range(ports, extents);
  std::vector<std::string> names = parameterNames(ports);
  names.erase(names.begin(), names.end() - std::ssize(extents));
  // No port has this name, which is kept for an extent.
  if (auto batch = llvm::find(extents, "batch"); batch != extents.end())
    names[batch - extents.begin()] = "batch";
  return names;
}

bool isIdentifier(const std::string &text) {
  return !text.empty() && !llvm::isDigit(text[0]) &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

std::string commentText(const std::string &text) {
  std::string safe = text.substr(0, maxNameLength);
  for (char &c : safe)
    if (!llvm::isPrint(c) || c == '*' || c == '?' || c == '\\')
      c = '_';
  return safe;
}

} // namespace tcc
