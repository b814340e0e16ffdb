#include "compiler/frontend/Substitution.h"

#include "dialect/Attributes.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace tcc {

Extent Substitution::operator()(Extent x) const {
  return x.substitute([&](const Symbol &symbol) {
    auto found = values.find(symbol);
    return found == values.end() ? Extent(symbol) : found->second;
  });
}

bool Substitution::applyTo(func::FuncOp function) const {
  auto substitute = [&](const Sizes &sizes) { return Sizes(llvm::map_to_vector(sizes, *this)); };
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](RankedTensorType type) {
    return std::pair<Type, WalkResult>(
        tensorTypeOf(substitute(sizesOf(type)), type.getElementType()), WalkResult::skip());
  });
  replacer.addReplacement([&](SizesAttr sizes) -> Attribute {
    return SizesAttr::get(sizes.getContext(), substitute(toSizes(sizes)));
  });
  replacer.recursivelyReplaceElementsIn(function, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
  ScopedDiagnosticHandler silence(function.getContext(), [](Diagnostic &) {});
  return succeeded(verify(function));
}

} // namespace tcc
