#ifndef TCC_DIALECT_ENUMS_TD
#define TCC_DIALECT_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class Tcc_Enum<string name, string summary, list<I64EnumAttrCase> cases>
    : I64EnumAttr<name, summary, cases> {
  let cppNamespace = "::tcc";
}

def Tcc_Reduction : Tcc_Enum<"Reduction", "how a reduction combines values", [
  I64EnumAttrCase<"Sum", 0, "sum">, I64EnumAttrCase<"Product", 1, "product">,
  I64EnumAttrCase<"Max", 2, "max">, I64EnumAttrCase<"Min", 3, "min">]>;

def Tcc_Comparison : Tcc_Enum<"Comparison", "a comparison", [
  I64EnumAttrCase<"Eq", 0, "eq">, I64EnumAttrCase<"Ne", 1, "ne">, I64EnumAttrCase<"Lt", 2, "lt">,
  I64EnumAttrCase<"Le", 3, "le">, I64EnumAttrCase<"Gt", 4, "gt">, I64EnumAttrCase<"Ge", 5, "ge">]>;

def Tcc_Encoding : Tcc_Enum<"Encoding", "how packed weights are stored", [
  I64EnumAttrCase<"F32", 0, "f32">, I64EnumAttrCase<"F16", 1, "f16">,
  I64EnumAttrCase<"BF16", 2, "bf16">, I64EnumAttrCase<"BF16Pairs", 3, "bf16_pairs">,
  I64EnumAttrCase<"Int8", 4, "int8">, I64EnumAttrCase<"Int4", 5, "int4">]>;

#endif
