#include "dialect/OpenAttributes.h"

#include "dialect/Attributes.h"
#include "extents/Text.h"

using namespace mlir;

namespace tcc {
namespace {

ParseResult parseInto(AsmParser &parser, Sizes &sizes) {
  SMLoc place = parser.getCurrentLocation();
  if (std::string formula; succeeded(parser.parseOptionalString(&formula))) {
    try {
      sizes.push_back(parseExtent(formula));
      return success();
    } catch (const Error &error) {
      return parser.emitError(place, error.what());
    }
  }
  int64_t number = 0;
  ParseResult parsed = parser.parseInteger(number);
  sizes.push_back(number);
  return parsed;
}

ParseResult parseList(AsmParser &parser, Sizes &sizes) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square,
                                        [&] { return parseInto(parser, sizes); });
}

void print(AsmPrinter &printer, Extent extent) {
  if (extent.isFixed())
    printer << extent.fixed();
  else
    printer.printString(formatExtent(extent, /*ranges=*/true));
}

} // namespace

bool holdsExtent(Attribute attribute) {
  if (auto number = dyn_cast<IntegerAttr>(attribute))
    return number.getType().isSignlessInteger(64);
  return isa<SizesAttr>(attribute) && toSizes(attribute).size() == 1;
}

bool holdsSizes(Attribute attribute) { return isa<DenseI64ArrayAttr, SizesAttr>(attribute); }

Extent toExtent(Attribute attribute) {
  auto number = dyn_cast<IntegerAttr>(attribute);
  return number ? number.getInt() : toSizes(attribute).front();
}

Sizes toSizes(Attribute attribute) {
  auto numbers = dyn_cast<DenseI64ArrayAttr>(attribute);
  return numbers ? Sizes(numbers.asArrayRef()) : Sizes(cast<SizesAttr>(attribute).getExtents());
}

Attribute extentAttribute(MLIRContext *context, Extent extent) {
  if (extent.isFixed())
    return Builder(context).getI64IntegerAttr(extent.fixed());
  return SizesAttr::get(context, extent);
}

Attribute sizesAttribute(MLIRContext *context, const Sizes &sizes) {
  if (sizes.isFixed())
    return DenseI64ArrayAttr::get(context, sizes.fixed());
  return SizesAttr::get(context, sizes);
}

ParseResult parseOneExtent(AsmParser &parser, Attribute &attribute) {
  Sizes sizes;
  if (parseInto(parser, sizes))
    return failure();
  attribute = extentAttribute(parser.getContext(), sizes.front());
  return success();
}

ParseResult parseSizes(AsmParser &parser, Attribute &attribute) {
  Sizes sizes;
  if (parseList(parser, sizes))
    return failure();
  attribute = sizesAttribute(parser.getContext(), sizes);
  return success();
}

void printOneExtent(AsmPrinter &printer, Operation *, Attribute attribute) {
  print(printer, toExtent(attribute));
}

void printSizes(AsmPrinter &printer, Operation *, Attribute attribute) {
  printer << '[';
  llvm::interleaveComma(toSizes(attribute), printer, [&](Extent x) { print(printer, x); });
  printer << ']';
}

Attribute SizesAttr::parse(AsmParser &parser, Type) {
  Sizes sizes;
  if (parser.parseLess() || parseList(parser, sizes) || parser.parseGreater())
    return nullptr;
  return get(parser.getContext(), sizes);
}

void SizesAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printSizes(printer, nullptr, *this);
  printer << '>';
}

} // namespace tcc
