#include "dialect/PlanOps.h"

#include "dialect/Family.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;

namespace tcc {
namespace {

ParseResult parseProcedure(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  SmallVector<OpAsmParser::Argument> buffers;
  auto parseBuffers = [&](StringRef role) {
    return failure(parser.parseKeyword(role) ||
                   parser.parseArgumentList(buffers, AsmParser::Delimiter::Paren, true));
  };
  if (parser.parseSymbolName(name, SymbolTable::getSymbolAttrName(), state.attributes) ||
      failed(parseBuffers("reads")))
    return failure();
  state.addAttribute("read_count", parser.getBuilder().getI64IntegerAttr(std::ssize(buffers)));
  Region *body = state.addRegion();
  if (failed(parseBuffers("writes")) || parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*body, buffers))
    return failure();
  if (body->empty())
    body->emplaceBlock();
  return success();
}

template <typename Op>
void printProcedure(OpAsmPrinter &printer, Op op) {
  printer << ' ';
  printer.printSymbolName(op.getName());
  for (auto [role, buffers] : {std::pair(" reads(", op.getReads()), {" writes(", op.getWrites()}}) {
    printer << role;
    llvm::interleaveComma(buffers, printer,
                          [&](BlockArgument x) { printer.printRegionArgument(x); });
    printer << ')';
  }
  printer.printOptionalAttrDictWithKeyword(op->getAttrs(), {"sym_name", "read_count"});
  printer << ' ';
  printer.printRegion(op.getRegion(), /*printEntryBlockArgs=*/false);
}

/// The op that writes to `buffer` or to a view of it, if there is one.
Operation *findWriter(Value buffer) {
  for (Operation *user : buffer.getUsers()) {
    // A prefetch claims to write, lest it be erased.
    if (!isa<memref::PrefetchOp>(user) && hasEffect<MemoryEffects::Write>(user, buffer))
      return user;
    if (isa<ViewLikeOpInterface>(user))
      if (Operation *writer = findWriter(user->getResult(0)))
        return writer;
  }
  return nullptr;
}

template <typename Op>
LogicalResult verifyBuffers(Op op) {
  if (op.getReadCount() < 0 || op.getReadCount() > op.getBody()->getNumArguments())
    return op.emitOpError() << "cannot read " << op.getReadCount() << " of its buffers";
  for (Type type : op.getBody()->getArgumentTypes())
    if (auto buffer = dyn_cast<MemRefType>(type);
        !buffer || !buffer.hasStaticShape() || buffer.getRank() != 1)
      return op.emitOpError() << "takes " << type << ", which is no flat buffer";
  for (Value buffer : op.getReads())
    if (Operation *writer = findWriter(buffer))
      return writer->emitOpError() << "writes a buffer that may only be read";
  return success();
}

LogicalResult verifyFlag(Operation *op, MemRefType buffer, int64_t offset) {
  if (!buffer.getElementType().isInteger(8) || offset < 0 || offset >= buffer.getNumElements())
    return op->emitOpError() << "finds no byte at " << offset << " of " << buffer;
  return success();
}

} // namespace

llvm::StringMap<Sizes> symbolsOfKernels(Operation *module) {
  llvm::StringMap<Sizes> symbols;
  for (PlanOp plan : module->getRegion(0).getOps<PlanOp>())
    plan.walk([&, own = plan.getSymbols().value_or(Sizes())](LaunchOp launch) {
      symbols[launch.getKernel()] = own;
    });
  return symbols;
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseProcedure(parser, state);
}
void KernelOp::print(OpAsmPrinter &printer) { printProcedure(printer, *this); }

LogicalResult KernelOp::verifyRegions() {
  if (getTasks().has_value() != getScratch().has_value() || getTasks().value_or(0).most() < 0)
    return emitOpError() << "needs both a count of tasks and their scratch memory, or neither";
  return verifyBuffers(*this);
}

ParseResult PlanOp::parse(OpAsmParser &parser, OperationState &state) {
  return parseProcedure(parser, state);
}
void PlanOp::print(OpAsmPrinter &printer) { printProcedure(printer, *this); }

LogicalResult PlanOp::verifyRegions() {
  if (getArrays() && getArrays()->size() != getBody()->getNumArguments())
    return emitOpError() << "needs an array for each of its buffers";
  WalkResult walked = getRegion().walk([](Operation *op) -> WalkResult {
    if (isa<BufferOp, WeightsOp, StateBufferOp, SeedBufferOp, LaunchOp, StopIfOp, BranchOp,
            RepeatOp, ResizeOp, EndForwardOp, InitialValueOp>(op))
      return WalkResult::advance();
    return op->emitOpError() << "is neither a buffer nor a step of a plan";
  });
  return walked.wasInterrupted() ? failure() : verifyBuffers(*this);
}

LogicalResult BufferOp::verify() {
  auto plan = (*this)->getParentOfType<PlanOp>();
  if (!plan)
    return emitOpError() << "belongs in a plan";
  if (getOffset().has_value() != plan.getWorkspace().has_value())
    return emitOpError() << "needs an offset just if its plan has a workspace";
  if (getOffset() && (*getOffset() < 0 || *getOffset() + bytesOf(getType()) > *plan.getWorkspace()))
    return emitOpError() << "lies outside the workspace of " << *plan.getWorkspace() << " bytes";
  return success();
}

LogicalResult LaunchOp::verify() {
  if (getOffsets().size() != getNumOperands() || getWrites().empty())
    return emitOpError() << "needs a buffer to write, and an offset for each buffer";
  if (llvm::any_of(getWrites(), [](Value x) { return x.getDefiningOp<WeightsOp>(); }))
    return emitOpError() << "writes to weights";
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "finds no kernel " << getKernelAttr();
  if (kernel.getReads().size() != getReads().size() ||
      kernel.getWrites().size() != getWrites().size())
    return emitOpError() << "needs " << kernel.getReads().size() << " buffers to read and "
                         << kernel.getWrites().size() << " to write";
  for (auto [given, wanted, offset] :
       llvm::zip(getOperandTypes(), kernel.getBody()->getArgumentTypes(), getOffsets().typical())) {
    auto buffer = cast<MemRefType>(given), part = cast<MemRefType>(wanted);
    bool fits = part.getNumElements() == 0 ||
                (offset >= 0 && offset + part.getNumElements() <= buffer.getNumElements());
    if (buffer.getElementType() != part.getElementType() || !fits)
      return emitOpError() << "finds no " << part << " at " << offset << " of " << buffer;
  }
  return success();
}

LogicalResult StopIfOp::verify() {
  return verifyFlag(*this, getBuffer().getType(), getOffset().typical());
}
LogicalResult BranchOp::verify() {
  return verifyFlag(*this, getBuffer().getType(), getOffset().typical());
}

LogicalResult RepeatOp::verify() {
  return verifyFlag(*this, getBuffer().getType(), getOffset().typical());
}

LogicalResult ResizeOp::verify() {
  auto plan = (*this)->getParentOfType<PlanOp>();
  if (!getBuffer().getType().getElementType().isInteger(64) || !plan ||
      !llvm::is_contained(plan.getSymbols().value_or(Sizes()), getSymbol()))
    return emitOpError() << "needs an i64, and one of its plan's symbols";
  return success();
}

void addPlanOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/PlanOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/PlanOps.cpp.inc"
