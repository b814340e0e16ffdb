#include "extents/Sizes.h"

#include "extents/Text.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace tcc {

Sizes Sizes::repeat(size_t count, Extent value) {
  Sizes sizes;
  sizes.assign(count, value);
  return sizes;
}

bool Sizes::isFixed() const { return llvm::all_of(*this, std::mem_fn(&Extent::isFixed)); }
Shape Sizes::fixed() const { return llvm::map_to_vector<6>(*this, std::mem_fn(&Extent::fixed)); }
Shape Sizes::typical() const {
  return llvm::map_to_vector<6>(*this, std::mem_fn(&Extent::typical));
}

Sizes Sizes::with(size_t position, Extent value) const {
  Sizes changed = *this;
  changed[position] = value;
  return changed;
}

Sizes Sizes::followedBy(const Sizes &more) const {
  Sizes all = *this;
  all.append(more);
  return all;
}

Sizes Sizes::permuted(Dims order) const {
  return llvm::map_to_vector<6>(order, [&](int64_t source) { return (*this)[source]; });
}

Extent Sizes::count() const {
  Extent product = 1;
  for (Extent extent : *this)
    product *= extent;
  return product.isFixed() ? std::min(product.fixed(), maxElements + 1) : product;
}

std::string Sizes::format() const {
  std::string text;
  for (Extent extent : *this) {
    bool isPlain = extent.isFixed() || extent.asSymbol();
    text += (text.empty() ? "" : "x") +
            (isPlain ? formatExtent(extent) : "(" + formatExtent(extent) + ")");
  }
  return text.empty() ? "scalar" : text;
}

} // namespace tcc
