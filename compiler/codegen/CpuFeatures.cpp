#include "compiler/codegen/CpuFeatures.h"

namespace tcc {

std::span<const CpuFeature> cpuFeatures() {
  using enum CpuFeature::Register;
  constexpr uint32_t ymm = 0x06, zmm = 0xe6, extended = 0x80000001;
  static constexpr CpuFeature features[] = {
      {"avx512f", 7, 0, Ebx, 16, zmm},
      {"avx2", 7, 0, Ebx, 5, ymm},
      {"avx", 1, 0, Ecx, 28, ymm},
      {"sse4.2", 1, 0, Ecx, 20},
      {"sse4.1", 1, 0, Ecx, 19},
      {"ssse3", 1, 0, Ecx, 9},
      {"sse3", 1, 0, Ecx, 0},
      {"popcnt", 1, 0, Ecx, 23},
      {"fma", 1, 0, Ecx, 12, ymm},
      {"f16c", 1, 0, Ecx, 29, ymm},
      {"movbe", 1, 0, Ecx, 22},
      {"bmi", 7, 0, Ebx, 3},
      {"bmi2", 7, 0, Ebx, 8},
      {"lzcnt", extended, 0, Ecx, 5},
      {"avx512dq", 7, 0, Ebx, 17, zmm},
      {"avx512cd", 7, 0, Ebx, 28, zmm},
      {"avx512bw", 7, 0, Ebx, 30, zmm},
      {"avx512vl", 7, 0, Ebx, 31, zmm},
      {"avx512vnni", 7, 0, Ecx, 11, zmm},
      {"avx512bf16", 7, 1, Eax, 5, zmm},
      {"avxvnni", 7, 1, Eax, 4, ymm},
  };
  return features;
}

} // namespace tcc
