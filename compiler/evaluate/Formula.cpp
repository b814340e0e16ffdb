#include "compiler/evaluate/Formula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/StringMap.h"

#include <bit>
#include <cmath>
#include <cstring>

using namespace mlir;

namespace tcc {
namespace {

/// Each instruction runs on this many elements, which hides the cost of interpreting it.
constexpr int64_t batch = 512;

/// A float, rounded to its type, or an integer, sign-extended from its width.
union Cell {
  double real;
  int64_t integer;
};
using Column = std::array<Cell, batch>;
using Kernel = void (*)(Cell *result, const Cell *a, const Cell *b, const Cell *c, int64_t count);

#define TCC_KERNEL(type, field, resultField, expression)                                           \
  +[](Cell *result, const Cell *as, const Cell *bs, const Cell *cs, int64_t count) {               \
    for (int64_t i = 0; i < count; ++i) {                                                          \
      [[maybe_unused]] type a = as[i].field, b = bs[i].field, c = cs[i].field;                     \
      result[i].resultField = (expression);                                                        \
    }                                                                                              \
  }
#define REAL(expression) TCC_KERNEL(double, real, real, expression)
#define INTEGER(expression) TCC_KERNEL(int64_t, integer, integer, expression)
#define REAL_TO_INTEGER(expression) TCC_KERNEL(double, real, integer, expression)
#define INTEGER_TO_REAL(expression) TCC_KERNEL(int64_t, integer, real, expression)

/// The op's name, with whatever else decides what it computes.
std::string signature(Operation &op) {
  std::string name = op.getName().stripDialect().str();
  if (auto compare = dyn_cast<arith::CmpFOp>(op))
    return stringifyEnum(compare.getPredicate()).str();
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return stringifyEnum(compare.getPredicate()).str() + ".i";
  if (isa<arith::BitcastOp, arith::ExtUIOp>(op))
    llvm::raw_string_ostream(name) << "." << op.getOperand(0).getType();
  if (isa<arith::SIToFPOp>(op))
    llvm::raw_string_ostream(name) << "." << op.getResult(0).getType();
  return name;
}

Kernel findKernel(Operation &op) {
  static const llvm::StringMap<Kernel> kernels = {
      {"addf", REAL(a + b)},
      {"subf", REAL(a - b)},
      {"mulf", REAL(a * b)},
      {"divf", REAL(a / b)},
      {"remf", REAL(std::fmod(a, b))},
      {"negf", REAL(-a)},
      {"maximumf", REAL(a < b || std::isnan(b) ? b : a)},
      {"minimumf", REAL(b < a || std::isnan(b) ? b : a)},
      {"powf", REAL(std::pow(a, b))},
      {"absf", REAL(std::abs(a))},
      {"floor", REAL(std::floor(a))},
      {"ceil", REAL(std::ceil(a))},
      {"roundeven", REAL(std::nearbyint(a))},
      {"sqrt", REAL(std::sqrt(a))},
      {"exp", REAL(std::exp(a))},
      {"expm1", REAL(std::expm1(a))},
      {"log", REAL(std::log(a))},
      {"log1p", REAL(std::log1p(a))},
      {"sin", REAL(std::sin(a))},
      {"cos", REAL(std::cos(a))},
      {"atan", REAL(std::atan(a))},
      {"tanh", REAL(std::tanh(a))},
      {"erf", REAL(std::erf(a))},
      {"extf", REAL(a)},
      {"truncf", REAL(a)},
      {"oeq", REAL_TO_INTEGER(a == b)},
      {"une", REAL_TO_INTEGER(a != b)},
      {"olt", REAL_TO_INTEGER(a < b)},
      {"ole", REAL_TO_INTEGER(a <= b)},
      {"fptosi", REAL_TO_INTEGER(static_cast<int64_t>(a))},
      {"bitcast.f32", REAL_TO_INTEGER(std::bit_cast<int32_t>(static_cast<float>(a)))},
      {"bitcast.i32", INTEGER_TO_REAL(std::bit_cast<float>(static_cast<int32_t>(a)))},
      {"sitofp.f32", INTEGER_TO_REAL(static_cast<float>(a))},
      {"sitofp.f64", INTEGER_TO_REAL(static_cast<double>(a))},
      {"addi", INTEGER(static_cast<uint64_t>(a) + b)},
      {"subi", INTEGER(static_cast<uint64_t>(a) - b)},
      {"muli", INTEGER(static_cast<uint64_t>(a) * b)},
      {"divsi", INTEGER(a / b)},
      {"remsi", INTEGER(a % b)},
      {"andi", INTEGER(a & b)},
      {"ori", INTEGER(a | b)},
      {"xori", INTEGER(a ^ b)},
      {"shli", INTEGER(a << b)},
      {"shrsi", INTEGER(a >> b)},
      {"select", INTEGER(a ? b : c)},
      {"extsi", INTEGER(a)},
      {"trunci", INTEGER(a)},
      {"extui.i1", INTEGER(a & 1)},
      {"extui.i8", INTEGER(a & 0xff)},
      {"extui.i16", INTEGER(a & 0xffff)},
      {"eq.i", INTEGER(a == b)},
      {"ne.i", INTEGER(a != b)},
      {"slt.i", INTEGER(a < b)},
      {"sle.i", INTEGER(a <= b)},
      {"ult.i", INTEGER(static_cast<uint64_t>(a) < static_cast<uint64_t>(b))},
      {"ule.i", INTEGER(static_cast<uint64_t>(a) <= static_cast<uint64_t>(b))},
  };
  Kernel kernel = kernels.lookup(signature(op));
  if (!kernel)
    llvm::report_fatal_error("no way to evaluate " + op.getName().getStringRef());
  return kernel;
}

struct Instruction {
  Kernel kernel;
  Type type;
  Cell *result;
  std::array<const Cell *, 3> operands;

  void run(int64_t count) const {
    kernel(result, operands[0], operands[1], operands[2], count);
    if (type.isF32()) {
      for (int64_t i = 0; i < count; ++i)
        result[i].real = static_cast<float>(result[i].real);
    } else if (int unused = 64 - type.getIntOrFloatBitWidth()) {
      for (int64_t i = 0; i < count; ++i)
        result[i].integer = (result[i].integer << unused) >> unused;
    }
  }
};

/// Calls `visit` with a value of the C++ type that holds the tensor's elements.
template <typename Visit>
void withElementType(DType dtype, Visit visit) {
  if (dtype == DType::F32)
    return visit(float{});
  switch (elementSize(dtype)) {
  case 1:
    return visit(int8_t{});
  case 2:
    return visit(int16_t{});
  case 4:
    return visit(int32_t{});
  default:
    return visit(int64_t{});
  }
}

void load(const HostTensor &tensor, int64_t offset, int64_t step, int64_t count, Cell *cells) {
  withElementType(tensor.dtype, [&](auto element) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(&element, tensor.data.get() + (offset + i * step) * sizeof element,
                  sizeof element);
      if constexpr (std::is_same_v<decltype(element), float>)
        cells[i].real = element;
      else
        cells[i].integer = tensor.dtype == DType::Bool ? -int64_t{element != 0} : int64_t{element};
    }
  });
}

void store(const Cell *cells, int64_t count, const HostTensor &tensor, int64_t offset) {
  withElementType(tensor.dtype, [&](auto element) {
    auto *elements = tensor.elements<decltype(element)>() + offset;
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_same_v<decltype(element), float>)
        elements[i] = cells[i].real;
      else
        elements[i] = tensor.dtype == DType::Bool ? cells[i].integer & 1 : cells[i].integer;
    }
  });
}

} // namespace

HostTensor evaluateFormula(Elementwise op, ArrayRef<HostTensor> operands) {
  Value result = op->getResult(0);
  Block formula;
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&formula);
  SmallVector<Scalar> arguments;
  for (Value operand : op->getOperands())
    arguments.emplace_back(
        builder, formula.addArgument(scalarType(typeOf(operand).getElementType()), op.getLoc()));
  Value answer = op.buildScalar(arguments);

  std::vector<Column> columns(operands.size() + formula.getOperations().size());
  DenseMap<Value, Cell *> cells;
  auto define = [&](Value value) {
    Cell *column = columns[cells.size()].data();
    return cells[value] = column;
  };
  llvm::for_each(formula.getArguments(), define);
  SmallVector<Instruction> instructions;
  for (Operation &step : formula) {
    Cell *column = define(step.getResult(0));
    if (auto constant = dyn_cast<arith::ConstantOp>(step)) {
      auto real = dyn_cast<FloatAttr>(constant.getValue());
      std::fill_n(column, batch,
                  real ? Cell{.real = real.getValueAsDouble()}
                       : Cell{.integer = cast<IntegerAttr>(constant.getValue()).getInt()});
      continue;
    }
    auto operand = [&](unsigned i) { return cells[step.getOperand(i % step.getNumOperands())]; };
    instructions.push_back({findKernel(step),
                            step.getResult(0).getType(),
                            column,
                            {operand(0), operand(1), operand(2)}});
  }

  // A dimension along which no operand changes is computed once.
  SmallVector<Layout> layouts;
  for (const HostTensor &operand : operands)
    layouts.push_back(operand.layout.broadcastTo(shapeOf(result)));
  for (int64_t dim = 0; dim < rankOf(result); ++dim)
    if (llvm::all_of(layouts, [&](const Layout &layout) { return layout.strides[dim] == 0; }))
      for (Layout &layout : layouts)
        layout.shape[dim] = std::min<int64_t>(layout.shape[dim], 1);

  HostTensor output = HostTensor::allocate(dtypeOf(result), layouts.front().shape);
  int64_t written = 0, pending = 0;
  auto flush = [&] {
    for (const Instruction &instruction : instructions)
      instruction.run(pending);
    store(cells[answer], pending, output, written);
    written += std::exchange(pending, 0);
  };
  forEachRun(layouts, [&](Dims offsets, int64_t count, Dims steps) {
    for (int64_t done = 0; done < count;) {
      int64_t taken = std::min(count - done, batch - pending);
      for (auto [i, operand] : llvm::enumerate(operands))
        load(operand, offsets[i] + done * steps[i], steps[i], taken, &columns[i][pending]);
      done += taken;
      if ((pending += taken) == batch)
        flush();
    }
  });
  flush();
  return output.view(output.layout.broadcastTo(shapeOf(result)));
}

} // namespace tcc
