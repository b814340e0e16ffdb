#include "dialect/Attributes.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.cpp.inc"

namespace tcc {

LogicalResult RegisterTileAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t rows,
                                       int64_t vectors, int64_t lanes) {
  if (rows < 1 || vectors < 1 || lanes < 1 || !llvm::isPowerOf2_64(lanes))
    return emitError() << "a tile needs rows, vectors and a power of two of lanes, but has " << rows
                       << ", " << vectors << " and " << lanes;
  return success();
}

LogicalResult WinogradAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t size,
                                   int64_t strip, int64_t band, int64_t filters, bool) {
  if (size != 2 && size != 4)
    return emitError() << "Winograd needs a size of 2 or 4, but has " << size;
  if (std::min({strip, band, filters}) < 1)
    return emitError() << "Winograd needs a positive strip, band and count of filters";
  return success();
}

void TccDialect::addAttrs() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/Attributes.cpp.inc"
      >();
}

} // namespace tcc
