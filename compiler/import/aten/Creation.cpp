#include "compiler/import/aten/Families.h"

#include <cmath>
#include <numbers>

using llvm::StringRef;

namespace tcc::aten {
namespace {

Tensor filled(const Call &c, const Sizes &shape, const Object &value, DType dtype) {
  checkShape(shape);
  return c.result(c.g.broadcast(toValue(c.g, value, dtype), shape), dtype);
}

Tensor filledLike(const Call &c, const Object &value) {
  return filled(c, c.self().sizes(), value, c.dtypeOr(c.self().dtype()));
}

/// 0, 1, 2 and so on as f64, in which PyTorch computes ranges.
Expr steps(const Call &c, Extent count) { return Expr(c.g, c.g.iota(count)).cast(DType::F64); }

/// How many values lie from `start` up to `end`; negative or NaN if the step leads elsewhere.
double countSteps(const Object &start, const Object &end, const Object &step) {
  if (start.isReal() || end.isReal() || step.isReal() || step.asInt() == 0)
    return std::ceil((end.asReal() - start.asReal()) / step.asReal());
  auto wide = [](const Object &x) { return llvm::APInt(128, x.asInt(), /*isSigned=*/true); };
  return llvm::APIntOps::RoundingSDiv(wide(end) - wide(start), wide(step),
                                      llvm::APInt::Rounding::UP)
      .signedRoundToDouble();
}

Extent countSteps(GraphBuilder &g, const Object &start, const Object &end, const Object &step) {
  if (start.isTensor() || end.isTensor() || step.isTensor()) {
    auto real = [&](const Object &x) { return Expr(g, g.reshape(toValue(g, x, DType::F64), {})); };
    Expr count = ((real(end) - real(start)) / real(step)).apply<CeilOp>().cast(DType::I64);
    return g.measure(count);
  }
  double count = countSteps(start, end, step);
  return count >= 0 && count <= maxElements ? static_cast<int64_t>(count) : -1;
}

Object arange(const Call &c) {
  auto bound = [&](StringRef name, int otherwise) -> Object {
    if (!c.has(name) || !c[name].isTensor())
      return c.has(name) ? c[name] : otherwise;
    return c.invoke("item", {c[name]});
  };
  Object start = bound("start", 0), end = bound("end", 0), step = bound("step", 1);
  Extent count = countSteps(c.g, start, end, step);
  require(assumeAtMost(0, count), "the step does not lead from the start to the end");
  DType dtype = c.dtypeOr(isFloat(resultType({start, end, step})) ? DType::F32 : DType::I64);
  DType computed = isFloat(dtype) ? DType::F64 : DType::I64;
  Expr values = Expr(c.g, c.g.iota(count)).cast(computed);
  return c.result(values * toValue(c.g, step, computed) + toValue(c.g, start, computed), dtype);
}

Expr linspace(const Call &c) {
  Extent count = c.extent("steps");
  Expr start = c.operand("start", DType::F64), end = c.operand("end", DType::F64);
  Expr position = steps(c, count), step = (end - start) / larger(count - 1, 1);
  // Counting the second half from the end makes the end exact.
  return (position < larger(floorDiv(count, 2), 1))
      .select(start + step * position, end + step * (position - (count - 1)));
}

Object eye(const Call &c) {
  Expr rows(c.g, c.g.iota(c.extent("n"), 0, 2));
  Value columns = c.g.iota(c.extent(c.has("m") ? "m" : "n"), 1, 2);
  return c.result(rows.equals(columns), c.dtypeOr(DType::F32));
}

Object raisedCosine(const Call &c, double alpha, double beta) {
  int64_t length = c.integer("window_length");
  if (length == 1)
    return filled(c, {1}, 1, c.dtypeOr(DType::F32));
  double period = c.flag("periodic") ? length : length - 1.0;
  Expr wave = (steps(c, length) * (2 * std::numbers::pi / period)).apply<CosOp>();
  return c.result(wave * -beta + alpha, c.dtypeOr(DType::F32));
}

Object triangleIndices(const Call &c, bool upper) {
  int64_t rows = c.integer("row"), columns = c.integer("col"), offset = c.integer("offset");
  checkShape({rows, columns});
  require(std::max({rows, columns, rows * columns}) <= int64_t{1} << 26, "the matrix is too large");
  std::vector<int64_t> table, columnsKept;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      if (upper ? column - row < offset : column - row > offset)
        continue;
      table.push_back(row);
      columnsKept.push_back(column);
    }
  }
  int64_t count = table.size();
  llvm::append_range(table, columnsKept);
  return c.result(c.g.intConstant({2, count}, table), c.dtypeOr(DType::I64));
}

/// The numbers of nested lists in row-major order.
void flatten(const Object &data, Dims shape, std::vector<Object> &numbers) {
  if (shape.empty()) {
    numbers.push_back(data);
    return;
  }
  require(data.asList().size() == shape[0], "the nested lists differ in length");
  for (const Object &element : data.asList())
    flatten(element, shape.drop_front(), numbers);
}

Object fromData(const Call &c) {
  if (c["data"].isTensor())
    return c.invoke("to", {c["data"], encodeScalarType(c.dtypeOr(c.tensor("data").dtype()))});
  Shape shape;
  for (const Object *level = &c["data"]; level && level->isList();) {
    shape.push_back(level->asList().size());
    level = level->asList().empty() ? nullptr : &level->asList().front();
  }
  checkShape(shape);
  std::vector<Object> numbers;
  flatten(c["data"], shape, numbers);
  DType natural = resultType(numbers);
  Value values =
      isFloat(natural)
          ? c.g.realConstant(shape, DType::F64,
                             llvm::map_to_vector(numbers, std::mem_fn(&Object::asReal)))
          : c.g.intConstant(shape, llvm::map_to_vector(numbers, std::mem_fn(&Object::asInt)));
  return c.result(values, c.dtypeOr(natural));
}

void addFills(Table &table, StringRef name, int value) {
  table.add((name + "(size, dtype=None)").str(), [=](const Call &c) {
    return filled(c, c.sizes("size"), value, c.dtypeOr(DType::F32));
  });
  table.add(("new_" + name + "(self, size, dtype=None)").str(), [=](const Call &c) {
    return filled(c, c.sizes("size"), value, c.dtypeOr(c.self().dtype()));
  });
}

} // namespace

void addCreationOps(Table &table) {
  table.startFamily("New tensors");
  addFills(table, "zeros", 0);
  addFills(table, "ones", 1);
  addFills(table, "empty", 0);
  table.add("empty_strided(size, stride, dtype=None)",
            [](const Call &c) { return filled(c, c.sizes("size"), 0, c.dtypeOr(DType::F32)); });
  table.add("empty_permuted(size, physical_layout, dtype=None)",
            [](const Call &c) { return filled(c, c.sizes("size"), 0, c.dtypeOr(DType::F32)); });
  table.add("new_empty_strided(self, size, stride, dtype=None)", [](const Call &c) {
    return filled(c, c.sizes("size"), 0, c.dtypeOr(c.self().dtype()));
  });
  table.add("full(size, fill_value, dtype=None)", [](const Call &c) {
    return filled(c, c.sizes("size"), c["fill_value"], c.dtypeOr(c.promoted({"fill_value"})));
  });
  table.add("new_full(self, size, fill_value, dtype=None)", [](const Call &c) {
    return filled(c, c.sizes("size"), c["fill_value"], c.dtypeOr(c.self().dtype()));
  });
  table.add("scalar_tensor(s, dtype=None)",
            [](const Call &c) { return filled(c, {}, c["s"], c.dtypeOr(DType::F32)); });
  table.add("tensor|as_tensor(data, dtype=None)", fromData);
  table.add("arange(end, *, dtype=None)", arange);
  table.add("arange(start, end, step=1, dtype=None)", arange);
  table.add("linspace(start, end, steps, dtype=None)",
            [](const Call &c) { return c.result(linspace(c), c.dtypeOr(DType::F32)); });
  table.add("logspace(start, end, steps, base=10, dtype=None)", [](const Call &c) {
    Expr base = c.operand("base", DType::F64);
    return c.result(base.apply<PowOp>(linspace(c)), c.dtypeOr(DType::F32));
  });
  table.add("eye(n, m=None, dtype=None)", eye);
  table.add("hann_window(window_length, periodic=True, dtype=None)",
            [](const Call &c) { return raisedCosine(c, 0.5, 0.5); });
  table.add("hamming_window(window_length, periodic=True, alpha=0.54, beta=0.46, dtype=None)",
            [](const Call &c) { return raisedCosine(c, c.real("alpha"), c.real("beta")); });
  table.add("tril_indices(row, col, offset=0, dtype=None)",
            [](const Call &c) { return triangleIndices(c, /*upper=*/false); });
  table.add("triu_indices(row, col, offset=0, dtype=None)",
            [](const Call &c) { return triangleIndices(c, /*upper=*/true); });

  table.startFamily("New tensors", ResultOrder::LikeArguments);
  table.add("zeros_like|empty_like|zero(self, dtype=None)",
            [](const Call &c) { return filledLike(c, 0); });
  table.add("ones_like(self, dtype=None)", [](const Call &c) { return filledLike(c, 1); });
  table.add("full_like(self, fill_value, dtype=None)",
            [](const Call &c) { return filledLike(c, c["fill_value"]); });
  table.add("fill(self, value)", [](const Call &c) { return filledLike(c, c["value"]); });
}

} // namespace tcc::aten
