#pragma once

#include "compiler/backend/EmittedModel.h"
#include "compiler/backend/Weights.h"
#include "runtime/support/OutputFile.h"

#include "llvm/ADT/StringRef.h"

#include <list>

namespace llvm {
class Constant;
class Function;
class GlobalVariable;
} // namespace llvm

namespace tcc {

enum class LibraryKind { Shared, Object, Archive };

/// A model's machine code, and all else that goes into its library.
struct Linkable {
  LibraryKind kind;
  /// The first is the runtime module's.
  std::vector<std::string> objects;
  std::vector<std::string> exports;
  /// The only functions that the objects need: the C library's, and on Windows the system's.
  std::vector<std::string> libcImports, systemImports;
  Weights weights;
};

/// The files of one compilation, which appear together.
class ModelFiles {
public:
  ModelFiles(const std::string &output, bool executable) { files.emplace_back(output, executable); }
  OutputFile &library() { return files.front(); }
  /// Opens a file with the library's stem.
  OutputFile &add(const char *extension);
  void commit();

private:
  std::list<OutputFile> files;
};

/// All that the back end needs to know about a system's libraries.
class ObjectFormat {
public:
  static const ObjectFormat &of(const Platform &platform);
  virtual ~ObjectFormat() = default;

  /// In the order of `LibraryKind`. A format may lack the later kinds.
  virtual std::vector<llvm::StringRef> extensions() const = 0;
  virtual int64_t mostEmbeddedBytes() const = 0;
  /// Throws `Error` if the model is too large for the system.
  virtual void checkSize(const EmittedModel &) const {}
  /// Whether `write` can make that kind only of one object.
  virtual bool needsOneObject(LibraryKind) const { return false; }

  /// The address that `write` will put the weights at.
  virtual llvm::Constant *defineWeights(llvm::Module &runtime, const Target &target) const = 0;
  /// Adds the bytes of runtime/core/Note.h, and whatever else the format needs.
  virtual void finishRuntime(llvm::Module &runtime, const std::string &note,
                             const EmittedModel &model) const = 0;
  /// It is called for each function of the runtime and each kernel.
  virtual void adapt(llvm::Function &, const EmittedModel &) const {}
  /// It is called between the last pass and the choice of instructions, on any thread.
  virtual void prepareForSelection(llvm::Module &, const Target &) const {}
  /// Links in process, and writes the library and what programs need to use it. Throws `Error`.
  virtual void write(Linkable code, const EmittedModel &model, ModelFiles &files) const = 0;

protected:
  /// A few bytes in a section of their own, which `write` replaces with the weights.
  static llvm::GlobalVariable *defineStandIn(llvm::Module &runtime, llvm::StringRef section);
  static void addSection(llvm::Module &runtime, llvm::StringRef name, llvm::StringRef content);
};

std::string withExtension(llvm::StringRef path, const char *extension);

} // namespace tcc
