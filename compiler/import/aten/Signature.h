#pragma once

#include "compiler/import/aten/Object.h"

namespace tcc::aten {

/// The arguments of a call. A .pt2 names them all; TorchScript passes most by position.
struct Arguments {
  std::vector<Object> positional;
  std::vector<std::pair<std::string, Object>> named;
};

/// One way to call an op, with PyTorch's names for the parameters: "max(self, int dim,
/// keepdim=False)". A parameter needs a kind only to tell overloads apart: Tensor, int, bool,
/// number, str or list. A default is None, True, False, [], a number or a 'string'. Parameters
/// after a `*` can only be named. Options that mean nothing here (device, layout, pin_memory and so
/// on) may be named in any call.
class Signature {
public:
  explicit Signature(llvm::StringRef text);

  /// One object for each parameter, or nothing if the arguments do not fit.
  std::optional<std::vector<Object>> bind(const Arguments &arguments) const;
  /// The position of a parameter, if there is one of that name.
  std::optional<size_t> find(llvm::StringRef parameter) const;

  std::string name;

private:
  struct Parameter {
    std::string name;
    std::string kind;
    std::optional<Object> byDefault;
    bool accepts(const Object &argument) const;
  };
  std::vector<Parameter> parameters;
  size_t mostPositional = SIZE_MAX;
};

} // namespace tcc::aten
