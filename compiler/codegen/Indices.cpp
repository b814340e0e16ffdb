#include "compiler/codegen/Indices.h"

#include "compiler/lowering/Loops.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <map>

using namespace mlir;

namespace tcc {
namespace {

/// Computes each formula once, as early as its symbols allow.
class IndexExpander {
public:
  IndexExpander(func::FuncOp function, const Sizes &symbols)
      : builder(function.getBody()), b(builder, function.getLoc()) {
    scopes.push_back({&function.front().front()});
    if (symbols.empty())
      return;
    auto type = MemRefType::get(std::ssize(symbols), builder.getI64Type());
    (void)function.insertArgument(0, type, nullptr, function.getLoc());
    for (auto [number, symbol] : llvm::enumerate(symbols)) {
      Value value = memref::LoadOp::create(builder, b.location, function.getArgument(0),
                                           Value(b.index(number)));
      scopes[0].known[symbol] =
          arith::IndexCastOp::create(builder, b.location, builder.getIndexType(), value);
    }
  }

  void bind(BindOp op) {
    scopeOfSymbol[*op.getSymbol().asSymbol()] = scopes.size();
    scopes.push_back({op, {{op.getSymbol(), op.getValue()}}});
  }

  /// Null if a symbol has no value.
  Value expand(Extent x) {
    size_t latest = 0;
    bool isUnknown = x.dependsOn([&](const Symbol &symbol) {
      auto bound = scopeOfSymbol.find(symbol);
      latest = bound == scopeOfSymbol.end() ? latest : std::max(latest, bound->second);
      return !scopes[bound == scopeOfSymbol.end() ? 0 : bound->second].known.contains(
          Extent(symbol));
    });
    if (isUnknown)
      return nullptr;
    if (Value known = scopes[latest].known[x])
      return known;
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(scopes[latest].end);
    Value value = computeSum(x);
    return scopes[latest].known[x] = value;
  }

  Value constant(int64_t value) { return b.index(value); }
  Value add(Value x, Value y) { return b.scalar(x) + b.scalar(y); }
  Value multiply(Value x, Value y) { return b.scalar(x) * b.scalar(y); }

  Value factor(const Factor &factor) { return expand(Extent::ofTerms({{1, {&factor}}}, 0)); }

private:
  Value computeSum(Extent x) {
    ArrayRef<Term> terms = x.terms();
    if (!terms.empty() && x.constant() != 0)
      return add(expand(x - x.constant()), constant(x.constant()));
    bool isFactor = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
    return isFactor ? compute(*terms[0].factors[0]) : computeIn(*this, x);
  }

  Value compute(const Factor &factor) {
    Scalar lhs = b.scalar(expand(factor.lhs)), rhs = b.scalar(expand(factor.rhs));
    if (factor.kind != Factor::Quotient)
      return factor.kind == Factor::Minimum ? minimum(lhs, rhs) : maximum(lhs, rhs);
    Scalar divisor = factor.rhs.least() >= 1 ? rhs : maximum(rhs, b.index(1));
    if (factor.lhs.least() >= 0)
      return lhs.apply<arith::DivUIOp>(divisor);
    return select(lhs < 0, lhs - divisor + 1, lhs) / divisor;
  }

  /// The code from one `tcc.bind` on, or from the start.
  struct Scope {
    Operation *end;
    std::map<Extent, Value, Extent::Order> known;
  };

  OpBuilder builder;
  LoopBuilder b;
  std::vector<Scope> scopes;
  std::map<Symbol, size_t> scopeOfSymbol;
};

} // namespace

void expandIndices(func::FuncOp function, const Sizes &symbols) {
  IndexExpander expander(function, symbols);
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isa<IndexOp, BindOp>(op))
      ops.push_back(op);
  });
  for (Operation *op : ops) {
    if (auto bind = dyn_cast<BindOp>(op))
      expander.bind(bind);
    else if (Value value = expander.expand(cast<IndexOp>(op).getValue()))
      op->getResult(0).replaceAllUsesWith(value);
  }
  for (Operation *op : ops)
    if (op->use_empty())
      op->erase();
}

} // namespace tcc
