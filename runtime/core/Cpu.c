#include "runtime/core/Cpu.h"

#ifdef __x86_64__

#include <cpuid.h>

enum { OsxsaveBit = 27, DefaultMxcsr = 0x1f80, MxcsrFlags = 0x3f };

static uint32_t savedRegisterState(void) {
  unsigned eax, ebx, ecx, edx;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx >> OsxsaveBit & 1))
    return 0;
  __asm__ volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  return eax;
}

bool tccCpuHas(const TccCpuFeature *feature) {
  unsigned regs[4];
  if (!__get_cpuid_count(feature->leaf, feature->subleaf, &regs[TccEax], &regs[TccEbx],
                         &regs[TccEcx], &regs[TccEdx]) ||
      !(regs[feature->reg] >> feature->bit & 1))
    return false;
  return !feature->savedState ||
         (savedRegisterState() & feature->savedState) == feature->savedState;
}

uint32_t tccEnterFloatMode(void) {
  uint32_t saved = __builtin_ia32_stmxcsr();
  if ((saved & ~MxcsrFlags) != DefaultMxcsr)
    __builtin_ia32_ldmxcsr(DefaultMxcsr);
  return saved;
}

void tccLeaveFloatMode(uint32_t saved) {
  if ((saved & ~MxcsrFlags) != DefaultMxcsr)
    __builtin_ia32_ldmxcsr(saved);
}

void tccRelax(void) { __builtin_ia32_pause(); }

#elif defined(__wasm__)

// An engine refuses a module whose instructions it lacks, and has one way of rounding.
bool tccCpuHas(const TccCpuFeature *feature) { return true; }
uint32_t tccEnterFloatMode(void) { return 0; }
void tccLeaveFloatMode(uint32_t saved) {}
void tccRelax(void) {}

#else

#include <sys/auxv.h>

bool tccCpuHas(const TccCpuFeature *feature) {
  return getauxval(feature->leaf) >> feature->bit & 1;
}

static void setFloatControl(uint64_t bits) { __asm__ volatile("msr fpcr, %0" : : "r"(bits)); }

uint32_t tccEnterFloatMode(void) {
  uint64_t saved;
  __asm__ volatile("mrs %0, fpcr" : "=r"(saved));
  if (saved)
    setFloatControl(0);
  return (uint32_t)saved;
}

void tccLeaveFloatMode(uint32_t saved) {
  if (saved)
    setFloatControl(saved);
}

// Most cores take no time over `yield`.
void tccRelax(void) { __asm__ volatile("isb"); }

#endif
