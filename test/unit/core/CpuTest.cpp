#include "runtime/support/TemporaryFolder.h"
#include "test/unit/core/Core.h"

#include <filesystem>
#include <gtest/gtest.h>
#include <map>

namespace {

int32_t quotaWith(const std::string &membership, const std::map<std::string, std::string> &files) {
  tcc::TemporaryFolder root;
  for (const auto &[name, content] : files) {
    std::filesystem::create_directories(std::filesystem::path(root.pathOf(name)).parent_path());
    root.write(name, content);
  }
  return tccCgroupCpus(root.write("membership", membership).c_str(), root.pathOf(".").c_str());
}

TEST(Cgroup, RoundsAQuotaUp) {
  EXPECT_EQ(quotaWith("0::/job\n", {{"job/cpu.max", "250000 100000\n"}}), 3);
  EXPECT_EQ(quotaWith("0::/\n", {{"cpu.max", "10000 100000\n"}}), 1);
}

TEST(Cgroup, TakesTheTightestAncestor) {
  EXPECT_EQ(quotaWith("0::/a/b/c\n", {{"a/cpu.max", "200000 100000\n"},
                                      {"a/b/cpu.max", "max 100000\n"},
                                      {"a/b/c/cpu.max", "800000 100000\n"}}),
            2);
}

TEST(Cgroup, ReadsVersionOneAsAContainerMountsIt) {
  std::map<std::string, std::string> files = {{"cpu/cpu.cfs_quota_us", "400000\n"},
                                              {"cpu/cpu.cfs_period_us", "100000\n"}};
  EXPECT_EQ(quotaWith("5:memory:/x\n3:cpuacct,cpu:/docker/abc\n", files), 4);
  EXPECT_EQ(quotaWith("3:cpuset:/docker/abc\n", files), INT32_MAX);
}

TEST(Cgroup, IgnoresMissingAndUnlimitedQuotas) {
  EXPECT_EQ(quotaWith("0::/\n", {}), INT32_MAX);
  EXPECT_EQ(quotaWith("nonsense\n0::/\n", {{"cpu.max", "100000 0"}}), INT32_MAX);
  EXPECT_EQ(quotaWith("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}}), INT32_MAX);
}

#ifdef __x86_64__
TEST(Cpu, AgreesWithTheCompilersOwnCheck) {
  TccCpuFeature avx2 = {7, 0, TccEbx, 5, 0x06}, avx512 = {7, 0, TccEbx, 16, 0xe6};
  EXPECT_EQ(tccCpuHas(&avx2), bool(__builtin_cpu_supports("avx2")));
  EXPECT_EQ(tccCpuHas(&avx512), bool(__builtin_cpu_supports("avx512f")));
}

TEST(Cpu, NeedsTheSystemToSaveTheRegisters) {
  TccCpuFeature sse2WithUnknownState = {1, 0, TccEdx, 26, 1 << 30};
  EXPECT_FALSE(tccCpuHas(&sse2WithUnknownState));
}
#endif

} // namespace
