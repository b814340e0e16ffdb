#include "compiler/import/aten/Families.h"

using llvm::StringRef;

namespace tcc::aten {
namespace {

MemoryFormat formatOr(const Call &c, MemoryFormat otherwise) {
  if (!c.has("memory_format"))
    return otherwise;
  int64_t code = c.integer("memory_format");
  require(code >= 0 && code <= 3, "the memory format is unknown");
  return static_cast<MemoryFormat>(code);
}

Shape orderIn(MemoryFormat format, const Tensor &x) {
  if (format == MemoryFormat::Preserve)
    return x.layout().order();
  return format == MemoryFormat::Contiguous ? identityPermutation(x.rank())
                                            : channelsLastOrder(x.rank());
}

Tensor copyAs(const Call &c, DType dtype, MemoryFormat format) {
  const Tensor &x = c.self();
  Value copy = dtype == x.dtype() ? c.g.narrow(x.read(), dtype)
                                  : compose::convert({c.g, x.read()}, x.dtype(), dtype);
  return {c.g, copy, orderIn(format, x)};
}

Tensor convert(const Call &c, DType dtype) {
  const Tensor &x = c.self();
  MemoryFormat format = formatOr(c, MemoryFormat::Preserve);
  // `to` asks only which format the strides suggest, and is content with gaps between them.
  bool suits = format == MemoryFormat::Preserve ||
               (format != MemoryFormat::Contiguous) == looksChannelsLast(x);
  return dtype == x.dtype() && suits && !c.flag("copy") ? x : copyAs(c, dtype, format);
}

Object contiguous(const Call &c) {
  MemoryFormat format = formatOr(c, MemoryFormat::Contiguous);
  return isContiguous(c.self(), format) ? c.self() : copyAs(c, c.self().dtype(), format);
}

Object copy(const Call &c) {
  const Tensor &x = c.self();
  Value source = c.operand("src", x.dtype());
  // Like NumPy, PyTorch passes over leading extents of one.
  while (rankOf(source) > x.rank() && extentOf(source, 0) == 1)
    source = c.g.squeeze(source, {0});
  return c.result(c.g.broadcast(source, x.sizes()), x.dtype());
}

} // namespace

Shape channelsLastOrder(int64_t rank) {
  Shape order = identityPermutation(rank);
  if (rank > 2)
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

bool looksChannelsLast(const Tensor &x) {
  return x.rank() >= 4 && x.layout().innermostDim() == 1 && !x.layout().isRowMajor();
}

bool isContiguous(const Tensor &x, MemoryFormat format) {
  return x.sizes().count() == 0 || x.layout().transposed(orderIn(format, x)).isRowMajor();
}

void addConversionOps(Table &table) {
  table.startFamily("Copies and conversions");
  auto to = [](const Call &c) { return convert(c, c.dtypeOr(c.self().dtype())); };
  auto toOther = [](const Call &c) { return convert(c, c.tensor("other").dtype()); };
  table.add("to(self, int dtype=None, bool non_blocking=False, copy=False, memory_format=None)",
            to);
  table.add("to(self, str device=None, int dtype=None, non_blocking=False, copy=False, "
            "memory_format=None)",
            to);
  table.add("to(self, Tensor other, non_blocking=False, copy=False, memory_format=None)", toOther);
  table.add("type_as(self, other)", toOther);
  table.add("_to_copy|clone(self, dtype=None, memory_format=None)", [](const Call &c) {
    return copyAs(c, c.dtypeOr(c.self().dtype()), formatOr(c, MemoryFormat::Preserve));
  });
  const std::pair<StringRef, DType> casts[] = {
      {"Byte", DType::U8},  {"Char", DType::I8},  {"Short", DType::I16}, {"Int", DType::I32},
      {"Long", DType::I64}, {"Half", DType::F16}, {"Float", DType::F32}, {"Double", DType::F64}};
  for (auto [name, dtype] : casts)
    table.add(("_cast_" + name + "(self, non_blocking=False)").str(),
              [dtype = dtype](const Call &c) { return convert(c, dtype); });
  table.add("contiguous(self, memory_format=None)", contiguous);
  table.add("copy(self, src, non_blocking=False)", copy);
  table.add("cpu|cuda|positive|resolve_conj|resolve_neg|conj|real|lift_fresh(self)",
            [](const Call &c) { return c.self(); });
  table.add("requires_grad_(self, requires_grad=True)", [](const Call &c) { return c.self(); });
}

} // namespace tcc::aten
