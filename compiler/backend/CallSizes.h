#pragma once

#include "compiler/backend/Instructions.h"

namespace tcc {

/// The instructions that check a call's extents, and compute its shapes and its memory.
struct CallSizes {
  using Value = Instructions::Value;

  struct PortSizes {
    Value bytes;
    std::vector<Value> shape;
    bool isHeld = false;
  };

  /// The entry point must have symbols.
  explicit CallSizes(const EntryPoint &entry);

  /// From the start of the address's region, or for a buffer from that of the workspace.
  Value offsetOf(const Address &address, const Plan &plan);

  Instructions instructions;
  /// The inputs, then the outputs.
  std::vector<PortSizes> ports;
  Value workspaceBytes = 0;
  Value scratchBytes = 0;
  int64_t mostTasks = 1;

private:
  void checkExtents(const EntryPoint &entry);
  void addPort(const Port &port, const OpenExtents &extents);
  void placeBuffers(const Plan &plan);
  void checkTasks(const Plan &plan);

  std::map<const Plan *, std::vector<Value>> bufferOffsets;
};

} // namespace tcc
