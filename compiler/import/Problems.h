#pragma once

#include "compiler/import/Summary.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <set>

namespace tcc {

/// An error that no other shapes of the operands would mend. It counts even if they are guessed.
class DefiniteError : public Error {
public:
  using Error::Error;
};

/// What `Problems::reject` throws.
class ProblemList : public Error {
public:
  using Error::Error;
};

/// Why a part of a model could not be built.
struct Refusal {
  std::string cause;
  bool isDefinite;

  /// Whether the model is to blame, rather than a guess at what an earlier layer gives.
  bool counts(bool usedGuesses) const { return isDefinite || !usedGuesses; }
};

/// All that stops a model. An importer notes each problem and goes on, with stand-ins for the
/// results that it lacks, so that the user learns of them all at once.
class Problems {
public:
  /// `layer` and `op` may be empty.
  void note(llvm::StringRef layer, llvm::StringRef op, std::string cause);
  void note(std::string cause) { note("", "", std::move(cause)); }
  void noteUnsupported(llvm::StringRef op, llvm::StringRef layer);

  bool empty() const { return causes.empty() && unsupported.empty(); }
  bool lacks(const std::string &op) const { return unsupported.contains(op); }
  void addTo(ModelSummary &summary) const;
  /// Throws the list, unless it is empty.
  void reject() const;

private:
  std::vector<Problem> causes;
  std::map<std::string, std::vector<std::string>> unsupported;
  std::map<std::pair<std::string, std::string>, size_t> indexOfCause;
  std::set<std::pair<size_t, std::string>> notedLayers;
};

/// "'a', 'b', 'c' and 2 more".
std::string listSome(llvm::ArrayRef<std::string> names);

} // namespace tcc
