#pragma once

/// The families that mostly TorchScript uses: whole layers as single ops, and ops of the past.
namespace tcc::aten {

class Table;

void addRecurrentOps(Table &table);
void addScriptOnlyOps(Table &table);
void addTransformerOps(Table &table);

} // namespace tcc::aten
