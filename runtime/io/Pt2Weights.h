#pragma once

#include "runtime/io/TensorFile.h"
#include "runtime/io/ZipArchive.h"

#include <optional>

namespace tcc {

/// The entry that holds the graph's JSON, in any layout of .pt2; empty if there is none.
/// `archive` is a `torchRoot()`, here and below.
std::string findPt2Graph(const ZipArchive &archive);

/// The names of the programs, with the usual one first. The oldest layout names none.
std::vector<std::string> listPt2Programs(const ZipArchive &archive);
std::string pt2GraphOf(const std::string &program);

/// The parameters, buffers and constants of a .pt2, by the names in the graph's signature.
/// Those of an export from the meta device are unsupported entries of the kind "meta".
/// Those of any further program have its name and a dot before theirs.
TensorFile readPt2Weights(const ZipArchive &archive);

/// Those of one program alone.
TensorFile readPt2Weights(const ZipArchive &archive, const std::string &program);

/// The element type for a code in the graph's JSON, or the name of one that we cannot hold.
struct Pt2Type {
  std::optional<DType> dtype;
  std::string name;
};
Pt2Type decodePt2Type(int64_t code);

} // namespace tcc
