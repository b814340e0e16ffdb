#include "compiler/backend/CallSizes.h"

#include "compiler/backend/EmittedModel.h"
#include "extents/Text.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/STLExtras.h"

#include <set>

namespace tcc {

CallSizes::CallSizes(const EntryPoint &entry) : instructions(entry.extents.allSymbols()) {
  checkExtents(entry);
  for (const Port &port : llvm::concat<const Port>(entry.inputs, entry.outputs))
    addPort(port, entry.extents);
  if (isOpen(entry)) {
    workspaceBytes = scratchBytes = instructions.constant(0);
    for (const Plan &plan : entry.plans) {
      placeBuffers(plan);
      checkTasks(plan);
    }
  } else {
    workspaceBytes = instructions.constant(tcc::workspaceBytes(entry.plans));
    scratchBytes = instructions.constant(tcc::scratchBytes(entry.plans));
  }
}

void CallSizes::checkExtents(const EntryPoint &entry) {
  Value zero = instructions.constant(0);
  // A run-time batch may always be empty, since nothing is then computed.
  auto require = [&](Value a, Value b, const std::string &failure) {
    if (!isOpen(entry)) {
      Value isUsed = instructions.minimum(0, instructions.constant(1));
      a = instructions.multiply(a, isUsed);
      b = instructions.multiply(b, isUsed);
    }
    instructions.requireAtMost(a, b, failure);
  };
  for (auto [i, symbol] : llvm::enumerate(entry.extents.symbols)) {
    Value value = static_cast<Value>(i);
    std::string needs = "the model needs " + symbol.name;
    auto why = [&](bool isUpper) {
      auto reason = entry.extents.reasons.find({symbol.name, isUpper});
      return reason == entry.extents.reasons.end() ? "; --extent sets the range when compiling"
                                                   : ", since " + reason->second;
    };
    instructions.requireAtMost(zero, value, "the extent " + symbol.name + " must not be negative");
    if (symbol.least > 0)
      require(instructions.constant(symbol.least), value,
              needs + " >= " + std::to_string(symbol.least) + why(/*isUpper=*/false));
    require(value, instructions.constant(symbol.most),
            symbol.most >= maxElements
                ? "the extent " + symbol.name + " is too large"
                : needs + " <= " + std::to_string(symbol.most) + why(/*isUpper=*/true));
  }
  for (const Condition &condition : entry.extents.conditions)
    require(zero, instructions.of(condition.claim.margin), condition.message);
}

void CallSizes::addPort(const Port &port, const OpenExtents &extents) {
  PortSizes &added = ports.emplace_back(instructions.constant(elementSize(port.dtype)));
  added.isHeld = extents.isHeld(port);
  for (Extent size : sizesOf(port, extents)) {
    // Until its symbols are measured, a formula may give anything.
    size = extents.dependsOnData(size) ? larger(size, 0) : size;
    Value value = added.shape.emplace_back(instructions.of(size));
    if (size.least() < 0 && !extents.dependsOnData(size))
      instructions.requireAtMost(instructions.constant(0), value,
                                 quote(port.name) + " needs " + formatExtent(size) + " >= 0");
    added.bytes = instructions.multiply(added.bytes, value);
  }
}

void CallSizes::placeBuffers(const Plan &plan) {
  Value zero = instructions.constant(0);
  auto largest = [&](const std::set<Value> &values) {
    Value most = values.empty() ? zero : *values.begin();
    for (Value value : values)
      most = instructions.maximum(most, value);
    return most;
  };
  auto notNegative = [&](Extent bytes) { return instructions.of(larger(bytes, 0)); };

  std::vector<Value> ends;
  std::vector<bool> isCovered(plan.buffers.size());
  for (const WorkspaceBuffer &buffer : plan.buffers) {
    std::set<Value> below;
    for (int64_t index : buffer.below) {
      below.insert(ends[index]);
      isCovered[index] = true;
    }
    bufferOffsets[&plan].push_back(largest(below));
    ends.push_back(instructions.add(bufferOffsets[&plan].back(), notNegative(buffer.bytes)));
  }
  std::set<Value> tops{workspaceBytes}, scratchSizes{scratchBytes};
  for (size_t i = 0; i < ends.size(); ++i)
    if (!isCovered[i])
      tops.insert(ends[i]);
  for (Extent bytes : plan.scratchSizes)
    scratchSizes.insert(notNegative(bytes));
  workspaceBytes = largest(tops);
  scratchBytes = largest(scratchSizes);
}

void CallSizes::checkTasks(const Plan &plan) {
  Value most = instructions.constant(0);
  std::set<Value> seen;
  for (const Step &step : plan.steps) {
    mostTasks = std::max(mostTasks, step.tasks.most());
    if (Value tasks = instructions.of(step.tasks); seen.insert(tasks).second)
      most = instructions.maximum(most, tasks);
  }
  instructions.requireAtMost(most, instructions.constant(INT32_MAX),
                             "that is too large: a layer would have too many tasks");
}

CallSizes::Value CallSizes::offsetOf(const Address &address, const Plan &plan) {
  Value offset = instructions.of(address.byteOffset);
  return address.region == Address::Region::Buffer
             ? instructions.add(bufferOffsets[&plan][address.port], offset)
             : offset;
}

} // namespace tcc
