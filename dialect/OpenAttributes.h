#pragma once

// An attribute that holds an extent is an integer if it can be, and one that holds several is a
// dense array. Otherwise each is a `#tcc.sizes`.

#include "extents/Sizes.h"

#include "mlir/IR/OpImplementation.h"

namespace tcc {

bool holdsExtent(mlir::Attribute attribute);
bool holdsSizes(mlir::Attribute attribute);
Extent toExtent(mlir::Attribute attribute);
Sizes toSizes(mlir::Attribute attribute);
mlir::Attribute extentAttribute(mlir::MLIRContext *context, Extent extent);
mlir::Attribute sizesAttribute(mlir::MLIRContext *context, const Sizes &sizes);

// For the syntax of ops: `3` or `"n[1:8:512]"`, and a list of those in brackets.
mlir::ParseResult parseOneExtent(mlir::AsmParser &parser, mlir::Attribute &attribute);
mlir::ParseResult parseSizes(mlir::AsmParser &parser, mlir::Attribute &attribute);
void printOneExtent(mlir::AsmPrinter &printer, mlir::Operation *, mlir::Attribute attribute);
void printSizes(mlir::AsmPrinter &printer, mlir::Operation *, mlir::Attribute attribute);

} // namespace tcc
