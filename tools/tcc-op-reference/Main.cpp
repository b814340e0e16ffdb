// Prints docs/ops.md, from the importers' tables and from the files given as arguments, which hold
// what `mlir-tblgen -gen-op-doc` says of each family of the dialect.

#include "compiler/import/aten/Table.h"
#include "compiler/import/onnx/OpList.h"
#include "runtime/support/InputFile.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

using llvm::outs;
using llvm::StringRef;

namespace {

using Families = std::map<std::string, std::vector<std::string>>;

void printFamilies(const Families &families) {
  std::set<std::string> all;
  outs() << "| Family | Ops |\n|---|---|\n";
  for (const auto &[title, names] : families) {
    outs() << "| " << title << " | `" << llvm::join(names, "` `") << "` |\n";
    all.insert(names.begin(), names.end());
  }
  outs() << "\nThat is " << all.size() << " names.\n";
}

/// Each op's page starts with "### `tcc.add` (tcc::AddOp)", and then "_Its summary_".
void printSummaries(StringRef pages) {
  StringRef op;
  for (StringRef line : llvm::split(pages, '\n')) {
    if (line.consume_front("### `"))
      op = line.split('`').first;
    else if (!op.empty() && line.consume_front("_"))
      outs() << "| `" << std::exchange(op, {}) << "` | " << line.rtrim('_') << " |\n";
  }
}

} // namespace

int main(int count, char **arguments) {
  outs() << R"(# Supported ops

This page is generated from the code by `cmake --build build --target update-op-reference`.
`tcc inspect MODEL` lists the ops of a model, and which of them are missing here.

## PyTorch: .pt2 and TorchScript

These are ATen's names, without `aten.` and the overload. An op's in-place form (`relu_`) and its
copying form (`view_copy`) come with it. [Models](models.md#limits) lists the arguments that are
refused.

)";
  printFamilies(tcc::aten::Table::get().opsByFamily());
  outs() << "\n## ONNX\n\n[ONNX](onnx.md) gives the opsets and limits.\n\n";
  printFamilies(tcc::onnxOpsByFamily());
  outs() << R"(
## The tcc dialect

Every importer builds these. The files `dialect/*Ops.td` give their syntax, with examples.

| Op | Meaning |
|---|---|
)";
  for (const char *path : llvm::ArrayRef(arguments + 1, count - 1))
    printSummaries(tcc::mapFile(path).view());
}
