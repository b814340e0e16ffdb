#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Training.h"
#include "runtime/support/Text.h"

namespace tcc::aten {
namespace {

Object entryOrAll(const Call &c, const Sizes &values) {
  if (!c.has("dim"))
    return objectOf(c.g, values);
  require(!values.empty(), "a scalar has no dimensions");
  return objectOf(c.g, values[c.dim()]);
}

Object item(const Call &c) {
  if (std::optional<Object> known = constantItem(c.g, c.self()))
    return *known;
  DType dtype = c.self().dtype();
  dtype = isFloat(dtype) ? DType::F64 : isInteger(dtype) ? DType::I64 : dtype;
  Tensor number = c.result(compose::detach({c.g, c.g.reshape(c.value("self"), {})}), dtype);
  number.markAsNumber();
  return number;
}

Object assertTrue(const Call &c) {
  c.g.checkAtRunTime(~c.operand("self", DType::Bool),
                     "an assertion fails: " + printable(c.string("assert_msg")));
  return {};
}

} // namespace

void addQueryOps(Table &table) {
  table.startFamily("Queries and assertions");
  table.add("size|sym_size(self, dim=None)",
            [](const Call &c) { return entryOrAll(c, c.self().sizes()); });
  table.add("stride|sym_stride(self, dim=None)",
            [](const Call &c) { return entryOrAll(c, c.self().layout().strides); });
  table.add("storage_offset|sym_storage_offset(self)",
            [](const Call &c) { return objectOf(c.g, c.self().layout().offset); });
  table.add("dim(self)", [](const Call &c) { return c.self().rank(); });
  table.add("numel|sym_numel(self)",
            [](const Call &c) { return objectOf(c.g, c.self().sizes().count()); });
  table.add("element_size(self)", [](const Call &c) { return elementSize(c.self().dtype()); });
  table.add("_shape_as_tensor(self)", [](const Call &c) { return c.g.extents(c.self().sizes()); });
  table.add("is_floating_point(self)", [](const Call &c) { return isFloat(c.self().dtype()); });
  table.add("is_complex(self)", [](const Call &) { return false; });
  table.add("is_contiguous|sym_is_contiguous(self, memory_format=0)", [](const Call &c) {
    return isContiguous(c.self(), c.integer("memory_format") == 0 ? MemoryFormat::Contiguous
                                                                  : MemoryFormat::ChannelsLast);
  });
  table.add("item|_local_scalar_dense(self)", item);
  table.add("is_nonzero(self)", [](const Call &c) {
    return c.invoke("item", {c.result(c.value("self"), DType::Bool)});
  });

  table.add("_assert_async|_assert_scalar(self, assert_msg='a tensor is zero')", assertTrue);
  // These only guide PyTorch's tracing.
  auto nothing = [](const Call &) { return Object(); };
  table.add("_assert_tensor_metadata(a, size=None, stride=None, dtype=None)", nothing);
  table.add("sym_constrain_range|sym_constrain_range_for_size(size, min=None, max=None)", nothing);
}

} // namespace tcc::aten
