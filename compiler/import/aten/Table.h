#pragma once

#include "compiler/import/aten/Call.h"

#include <map>

namespace tcc::aten {

/// How PyTorch lays out an op's new tensors in memory.
enum class ResultOrder {
  RowMajor,
  /// As the arguments are: elementwise ops.
  LikeArguments,
  /// Channels-last if an argument is: convolutions, pools and the like.
  LikeImage,
};

/// The ATen ops that we can import, by their names without namespace or overload: "conv2d". An
/// op's in-place form ("relu_") and its copying form ("view_copy") come with it.
class Table {
public:
  using Handler = std::function<Object(const Call &)>;

  static const Table &get();

  bool contains(llvm::StringRef op) const;
  /// Builds the op, with the first of its signatures that the arguments fit.
  Object call(GraphBuilder &g, llvm::StringRef op, const Arguments &arguments) const;
  /// The names of the ops of each family, for the manual.
  std::map<std::string, std::vector<std::string>> opsByFamily() const;

  /// Names the family that the following ops belong to.
  void startFamily(llvm::StringRef title, ResultOrder order = ResultOrder::RowMajor);
  /// The signature may start with several names, as in "clamp|clip(self, ...)".
  void add(llvm::StringRef signature, const Handler &handler);
  /// For the calls that have a complex argument.
  void addComplex(llvm::StringRef signature, const Handler &handler);

private:
  struct Overload {
    Signature signature;
    Handler handler;
    ResultOrder order;
    std::string family;
  };
  enum class Form { Plain, InPlace, Copying };
  std::pair<llvm::ArrayRef<Overload>, Form> find(llvm::StringRef op) const;

  using Overloads = llvm::StringMap<std::vector<Overload>>;
  void addTo(Overloads &overloads, llvm::StringRef signature, const Handler &handler);

  Overloads ops, complexOps;
  std::string family;
  ResultOrder order = ResultOrder::RowMajor;
};

} // namespace tcc::aten
