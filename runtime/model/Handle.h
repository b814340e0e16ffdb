#pragma once

#include "runtime/model/Model.h"
#include "tcc/runtime.h"

struct tcc_model {
  tcc::Model model;
};
