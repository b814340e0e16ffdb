#pragma once

extern "C" {
#include "runtime/core/Cpu.h"
#include "runtime/core/Extents.h"
#include "runtime/core/Instance.h"
#include "runtime/core/Pool.h"
#include "runtime/core/System.h"
#include "runtime/core/Training.h"
#include "runtime/core/linux/Cgroup.h"
}
