#pragma once

#include "runtime/module/Optimizer.h"
#include "runtime/storage/Handles.h"
#include "tcc/module.h"

struct tcc_module {
  explicit tcc_module(std::shared_ptr<tcc::Module> module);

  std::shared_ptr<tcc::Module> module;
  std::vector<tcc_port> inputs, outputs, parameters, buffers;
  tcc_module_info info;
  std::string loadReport;
};

struct tcc_optimizer {
  tcc::Optimizer optimizer;
};

namespace tcc::capi {

inline Module &unwrap(const tcc_module *module) { return *required(module, "module")->module; }

} // namespace tcc::capi
