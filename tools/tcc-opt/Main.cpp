#include "compiler/codegen/Passes.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/lowering/Passes.h"
#include "compiler/precision/Passes.h"
#include "compiler/transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  tcc::registerTransformsPasses();
  tcc::registerPrecisionPasses();
  tcc::registerLoweringPasses();
  tcc::registerCodegenPasses();
  mlir::PassPipelineRegistration<>(
      "tcc-pipeline", "Every pass from an imported model to planned kernels",
      [](mlir::OpPassManager &passes) { tcc::addPassesToPlans(passes, {}); });

  mlir::DialectRegistry registry;
  tcc::registerDialects(registry);
  // Kernels are made of these, and a test of a late pass starts from them.
  registry.insert<mlir::arith::ArithDialect, mlir::math::MathDialect, mlir::linalg::LinalgDialect,
                  mlir::scf::SCFDialect, mlir::vector::VectorDialect>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Runs tcc's passes\n", registry));
}
