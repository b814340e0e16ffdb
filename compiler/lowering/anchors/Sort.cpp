// A radix sort, on integers that order as the values do. Its time does not depend on the values.

#include "compiler/lowering/AnchorLowerings.h"
#include "dialect/IrregularOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;

namespace tcc {
namespace {

constexpr int64_t digitBits = 8;
/// The fewest lanes that look for the first few values.
constexpr int64_t fewestLanes = 64;
/// Up to this many values, comparing all pairs is faster than the passes.
constexpr int64_t fewValues = 32;

Scalar keyOf(Scalar x, bool descending) {
  if (x.bits() < 32)
    x = x.zeroExtend(32);
  int64_t lowest = llvm::minIntN(x.bits());
  if (x.isFloat()) {
    // Adding zero makes -0 equal to 0.
    Scalar bits = (x + 0).reinterpret(), highest = bits.integer(~lowest);
    x = select(isNan(x), highest, bits ^ ((bits >> (x.bits() - 1)) & highest));
  }
  return x ^ x.integer(descending ? ~lowest : lowest);
}

class RowSorter {
public:
  RowSorter(LinalgBuilder &b, const View &row, const View &result, bool descending)
      : b(b), result(result), length(row.shape().front()), wanted(result.shape().front()),
        keyBits(std::max<int64_t>(row.elementType().getIntOrFloatBitWidth(), 32)),
        lists{newList(), newList()} {
    b.map(row, lists[0].keys,
          [&](ArrayRef<Scalar> x) { return LinalgBuilder::Scalars{keyOf(x[0], descending)}; });
  }

  void build() {
    bool filters = 16 * std::max(wanted.typical(), fewestLanes / 4) <= length.typical();
    if (!filters)
      b.count(lists[0].places, 0);
    Scalar count = filters ? dropHopeless() : b.index(length);
    if (length.most() <= fewValues)
      return rankByComparing(count);
    b.branch(
        count <= b.index(fewValues), [&] { rankByComparing(count); }, [&] { sortByDigits(count); });
  }

private:
  struct List {
    View keys, places;
  };

  View vector(Extent count, int64_t bits) {
    return b.scratch(OpenLayout::rowMajor(count), b.builder.getIntegerType(bits));
  }
  List newList() { return {vector(length, keyBits), vector(length, 32)}; }

  Scalar get(const View &vector, Scalar i) { return b.load(b.at(vector, i)); }
  void set(const View &vector, Scalar i, Scalar value) { b.store(value, b.at(vector, i)); }
  Scalar asCount(Scalar condition) { return b.toIndex(condition.zeroExtend(32)); }

  Scalar digitOf(Scalar key, Scalar shift) {
    return b.toIndex(key.apply<arith::ShRUIOp>(b.toInteger(shift).toInteger(keyBits)) &
                     ((1 << digitBits) - 1));
  }

  /// For each digit, how many keys have a smaller one.
  View countDigits(const View &keys, Scalar count, Scalar shift) {
    View starts = vector(1 << digitBits, 32);
    b.fill(starts, DType::I32, 0);
    b.forEach(b.index(0), count, [&](Scalar i) {
      Scalar digit = digitOf(get(keys, i), shift);
      set(starts, digit, get(starts, digit) + 1);
    });
    Scalar none = b.toInteger(b.index(0)).toInteger(32);
    b.fold(b.index(0), b.index(1 << digitBits), 1, Value(none),
           [&](Scalar digit, ValueRange before) {
             Scalar own = get(starts, digit);
             set(starts, digit, b.scalar(before[0]));
             return LoopBuilder::Values{b.scalar(before[0]) + own};
           });
    return starts;
  }

  /// Keys order as unsigned integers.
  Scalar asSigned(Scalar key) { return key ^ key.integer(llvm::minIntN(keyBits)); }

  /// The values are dealt to at least as many lanes as are wanted, and each lane has one that
  /// reaches the worst of the lanes' best. Those that do not reach it are dropped.
  Scalar dropHopeless() {
    const List &list = lists[0];
    Extent lanes = smaller(larger(wanted, fewestLanes), length);
    View best = lists[1].keys.sliced(0, 0, lanes);
    b.map(list.keys.sliced(0, 0, lanes), best,
          [&](ArrayRef<Scalar> x) { return LinalgBuilder::Scalars{asSigned(x[0])}; });
    b.forEach(b.index(1), b.index(floorDiv(length, lanes)), [&](Scalar row) {
      b.map({best, b.shifted(list.keys, 0, row, lanes).sliced(0, 0, lanes)}, best,
            [&](ArrayRef<Scalar> x) {
              return LinalgBuilder::Scalars{minimum(x[0], asSigned(x[1]))};
            });
    });
    Scalar zero = b.index(0), lowest = asSigned(b.toInteger(zero).toInteger(keyBits));
    Scalar worst =
        b.scalar(b.fold(zero, b.index(lanes), 1, Value(lowest), [&](Scalar i, ValueRange before) {
          return LoopBuilder::Values{maximum(b.scalar(before[0]), get(best, i))};
        })[0]);
    return b.scalar(b.fold(zero, b.index(length), 1, Value(zero), [&](Scalar i, ValueRange kept) {
      Scalar key = get(list.keys, i), next = b.scalar(kept[0]), stays = asSigned(key) <= worst;
      b.branch(stays, [&] {
        set(list.keys, next, key);
        set(list.places, next, b.toInteger(i).toInteger(32));
      });
      return LoopBuilder::Values{next + asCount(stays)};
    })[0]);
  }

  void rankByComparing(Scalar count) {
    auto signedKey = [&](Scalar i) { return asSigned(get(lists[0].keys, i)); };
    b.forEach(b.index(0), count, [&](Scalar i) {
      Scalar own = signedKey(i), zero = b.index(0);
      Scalar rank = b.scalar(b.fold(zero, count, 1, Value(zero), [&](Scalar j, ValueRange ahead) {
        Scalar other = signedKey(j);
        return LoopBuilder::Values{b.scalar(ahead[0]) +
                                   asCount((other < own) | (equal(other, own) & (j < i)))};
      })[0]);
      b.branch(rank < b.index(wanted),
               [&] { set(result, rank, get(lists[0].places, i).toInteger(64)); });
    });
  }

  void sortByDigits(Scalar count) {
    b.forEach(keyBits / digitBits / 2, [&](Scalar round) {
      for (int side : {0, 1}) {
        const List &from = lists[side], &to = lists[1 - side];
        Scalar shift = (round * 2 + side) * digitBits;
        View starts = countDigits(from.keys, count, shift);
        b.forEach(b.index(0), count, [&](Scalar i) {
          Scalar key = get(from.keys, i), digit = digitOf(key, shift), place = get(starts, digit);
          set(starts, digit, place + 1);
          set(to.keys, b.toIndex(place), key);
          set(to.places, b.toIndex(place), get(from.places, i));
        });
      }
    });
    b.map(lists[0].places.sliced(0, 0, wanted), result,
          [](ArrayRef<Scalar> x) { return LinalgBuilder::Scalars{x[0].toInteger(64)}; });
  }

  LinalgBuilder &b;
  View result;
  Extent length, wanted;
  int64_t keyBits;
  std::array<List, 2> lists;
};

void lowerSort(LinalgBuilder &b, BoundRegion &region) {
  auto op = region.anchor<SortOp>();
  const View &input = region.viewOf(op.getInput());
  constexpr int64_t stepsPerValue = 8;
  b.forAllPositions(
      input.shape().dropBack(), stepsPerValue * (input.shape().back().typical() + 1),
      [&](ArrayRef<Scalar> row) {
        RowSorter(b, b.at(input, row), b.at(region.result, row), op.getDescending()).build();
      });
}

} // namespace

void addSortLowerings(AnchorLowerings &lowerings) { lowerings.add<SortOp>(lowerSort); }

} // namespace tcc
