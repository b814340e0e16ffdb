#include "compiler/import/compose/Einsum.h"

#include "dialect/Dialect.h"
#include "extents/Text.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace tcc::compose {
namespace {

using mlir::Value;

/// A letter's code, or for the dimensions under an ellipsis -1, -2 and so on from the right.
using Labels = llvm::SmallVector<int, 6>;

struct Term {
  Value value;
  Labels labels;

  bool has(int label) const { return llvm::is_contained(labels, label); }
  int64_t dimOf(int label) const { return llvm::find(labels, label) - labels.begin(); }
  Sizes extents(const Labels &of) const {
    Sizes shape;
    for (int label : of)
      shape.push_back(extentOf(value, dimOf(label)));
    return shape;
  }
};

template <typename List>
List join(std::initializer_list<List> parts) {
  List all;
  for (const List &part : parts)
    all.append(part);
  return all;
}

class Einsum {
public:
  Einsum(TensorBuilder &b, llvm::StringRef equation) : b(b), equation(equation) {}

  Value build(llvm::ArrayRef<Value> operands) {
    parse(operands);
    for (Term &term : terms)
      term = dropUnitDims(takeDiagonals(term));
    Term result = terms.front();
    for (size_t next = 1; next < terms.size(); ++next) {
      Labels needed = output;
      for (const Term &later : llvm::drop_begin(terms, next + 1))
        needed.append(later.labels);
      Term lhs = sumAllBut(result, join({needed, terms[next].labels}));
      result = multiply(lhs, sumAllBut(terms[next], join({needed, lhs.labels})), needed);
    }
    result = sumAllBut(result, output);

    Labels present;
    Sizes shape;
    for (int label : output) {
      shape.push_back(extents[label]);
      if (result.has(label))
        present.push_back(label);
    }
    return arrange(result, present, shape);
  }

private:
  [[noreturn]] void fail(const std::string &cause) const {
    throw Error("the equation " + quote(equation) + " " + cause);
  }

  Labels parseLabels(llvm::StringRef text, int64_t ellipsisRank) const {
    Labels labels;
    for (bool seenEllipsis = false; !text.empty();) {
      if (!seenEllipsis && text.consume_front("...")) {
        seenEllipsis = true;
        for (int64_t fromRight = ellipsisRank; fromRight > 0; --fromRight)
          labels.push_back(-fromRight);
      } else if (llvm::isAlpha(text.front())) {
        labels.push_back(text.front());
        text = text.drop_front();
      } else {
        fail("has a subscript that is no letter");
      }
    }
    return labels;
  }

  void parse(llvm::ArrayRef<Value> operands) {
    std::string compact = equation.str();
    llvm::erase(compact, ' ');
    auto [left, right] = llvm::StringRef(compact).split("->");
    llvm::SmallVector<llvm::StringRef> subscripts;
    left.split(subscripts, ',');
    if (subscripts.size() != operands.size())
      fail("does not name " + countedNoun(operands.size(), "operand"));

    std::map<int, int64_t> uses;
    for (auto [text, value] : llvm::zip(subscripts, operands)) {
      Term term{value, parseLabels(text, rankOf(value) - llvm::count_if(text, llvm::isAlpha))};
      if (term.labels.size() != rankOf(value))
        fail("does not fit an operand of " + sizesOf(value).format());
      for (auto [label, extent] : llvm::zip(term.labels, sizesOf(value))) {
        Extent &known = extents.try_emplace(label, 1).first->second;
        if (known != 1 && extent != 1 && !assumeEqual(known, extent))
          fail("pairs extents of " + formatExtent(known) + " and " + formatExtent(extent));
        known = extent == 1 ? known : extent;
        ++uses[label];
      }
      terms.push_back(term);
    }

    if (left.size() == compact.size()) {
      for (auto [label, count] : uses)
        if (label < 0 || count == 1)
          output.push_back(label);
      return;
    }
    output = parseLabels(right, uses.empty() ? 0 : -uses.begin()->first);
    for (int label : output)
      if (!uses.contains(label) || llvm::count(output, label) > 1)
        fail("has a result subscript that is repeated, or in no operand");
  }

  Term takeDiagonals(const Term &term) {
    Term result;
    for (int label : term.labels)
      if (!result.has(label))
        result.labels.push_back(label);
    if (result.labels.size() == term.labels.size())
      return term;
    llvm::SmallVector<Value> indices;
    Shape dims;
    Sizes shape = term.extents(result.labels);
    for (auto [label, extent] : llvm::zip(term.labels, sizesOf(term.value))) {
      int64_t dim = result.dimOf(label);
      if (!assumeEqual(extent, shape[dim]))
        fail("takes the diagonal of unequal extents");
      bool repeated = llvm::is_contained(dims, dim);
      if (repeated)
        indices.push_back(b.iota(extent, dim, shape.size()));
      dims.push_back(repeated ? -1 : dim);
    }
    result.value = b.gather(term.value, indices, dims, shape);
    return result;
  }

  /// Afterwards nothing is left to broadcast.
  Term dropUnitDims(const Term &term) {
    Labels kept;
    for (auto [label, extent] : llvm::zip(term.labels, sizesOf(term.value)))
      if (extent != 1)
        kept.push_back(label);
    return {b.reshape(term.value, term.extents(kept)), kept};
  }

  Term sumAllBut(const Term &term, const Labels &needed) {
    Labels kept;
    Shape dims;
    for (auto [dim, label] : llvm::enumerate(term.labels)) {
      if (llvm::is_contained(needed, label))
        kept.push_back(label);
      else
        dims.push_back(dim);
    }
    if (dims.empty())
      return term;
    return {b.squeeze(b.reduce(Reduction::Sum, term.value, dims), dims), kept};
  }

  Value arrange(const Term &term, const Labels &order, const Sizes &shape) {
    Shape permutation;
    for (int label : order)
      permutation.push_back(term.dimOf(label));
    return b.reshape(b.transpose(term.value, permutation), shape);
  }

  Term multiply(const Term &lhs, const Term &rhs, const Labels &needed) {
    Labels batch, rows, inner, columns;
    for (int label : lhs.labels)
      (!rhs.has(label) ? rows : llvm::is_contained(needed, label) ? batch : inner).push_back(label);
    for (int label : rhs.labels)
      if (!lhs.has(label))
        columns.push_back(label);

    Sizes outer = lhs.extents(batch), m = lhs.extents(rows), n = rhs.extents(columns);
    Extent depth = lhs.extents(inner).count();
    Value left = arrange(lhs, join({batch, rows, inner}), join({outer, {m.count(), depth}}));
    Value right = arrange(rhs, join({batch, inner, columns}), join({outer, {depth, n.count()}}));
    Value result = inner.empty() ? b.mul(left, right) : b.matmul(left, right);
    return {b.reshape(result, join({outer, m, n})), join({batch, rows, columns})};
  }

  TensorBuilder &b;
  llvm::StringRef equation;
  std::vector<Term> terms;
  Labels output;
  std::map<int, Extent> extents;
};

} // namespace

Value einsum(TensorBuilder &b, llvm::StringRef equation, llvm::ArrayRef<Value> operands) {
  return Einsum(b, equation).build(operands);
}

} // namespace tcc::compose
