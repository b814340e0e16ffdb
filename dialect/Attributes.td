#ifndef TCC_DIALECT_ATTRIBUTES_TD
#define TCC_DIALECT_ATTRIBUTES_TD

include "dialect/Base.td"
include "dialect/Enums.td"
include "mlir/IR/AttrTypeBase.td"

class Tcc_Attr<string name, string keyword> : AttrDef<Tcc_Dialect, name> {
  let mnemonic = keyword;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Tcc_SizesAttr : AttrDef<Tcc_Dialect, "Sizes"> {
  let mnemonic = "sizes";
  let summary = "Extents, of which some are known only at run time";
  let description = [{
    Such an extent is a formula in quotes. Each symbol has its least, typical and most value behind
    it: `tensor<?x64xf32, #tcc.sizes<["2 * n[1:8:512]", 64]>>`.
  }];
  let parameters = (ins ArrayRefParameter<"::tcc::Extent">:$extents);
  let hasCustomAssemblyFormat = 1;
}

def Tcc_RegisterTileAttr : Tcc_Attr<"RegisterTile", "tile"> {
  let summary = "The results that an innermost loop keeps in registers";
  let description = "Up to `rows` rows, each of `vectors` vectors of `lanes` elements.";
  let parameters = (ins "int64_t":$rows, "int64_t":$vectors, "int64_t":$lanes);
  let extraClassDeclaration = "int64_t getColumns() const { return getVectors() * getLanes(); }";
}

def Tcc_WinogradAttr : Tcc_Attr<"Winograd", "winograd"> {
  let summary = "A convolution computed as F(size x size, 3x3)";
  let description = [{
    A row of tiles is cut into strips of `strip` tiles. A task multiplies `band` strips by `filters`
    output channels at a time. With `shared`, the whole input is transformed first and tasks also
    split the output channels, which suits small maps with many weights.
  }];
  let parameters = (ins "int64_t":$size, "int64_t":$strip, "int64_t":$band, "int64_t":$filters,
                        "bool":$shared);
}

def Tcc_LayerAttr : Tcc_Attr<"Layer", "layer"> {
  let summary = "A line of the profile";
  let description = "`flops` counts the operations of the direct algorithm, whichever one runs.";
  let parameters = (ins "::mlir::StringAttr":$name, "::mlir::StringAttr":$op,
                        "::mlir::StringAttr":$schedule, "int64_t":$flops);
  let genVerifyDecl = 0;
}

#endif
