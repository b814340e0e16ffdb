#include "tcc/tcc.hpp"
#include "test/unit/Expect.h"

#include <array>
#include <cmath>
#include <numeric>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace tcc;
using testing::ElementsAre;

namespace {

class EveryType : public testing::TestWithParam<tcc_dtype> {};

TEST_P(EveryType, HoldsElements) {
  Storage storage(GetParam(), 3);
  EXPECT_EQ(storage.dtype(), GetParam());
  EXPECT_EQ(storage.nbytes(), 3 * tcc_dtype_size(GetParam()));
  storage.set(1, 1);
  EXPECT_THAT(storage.toVector(), ElementsAre(0, 1, 0));
  EXPECT_ERROR(storage.get(3), "index 3 is outside a storage of 3 elements");
  EXPECT_ERROR(storage.set(-1, 0), "outside");
}

TEST_P(EveryType, FillsResizesAndClones) {
  Storage storage(GetParam(), 40'001);
  storage.fill(1);
  EXPECT_THAT(storage.toVector(), testing::Each(1));
  const Storage clone = storage.clone();
  storage.resize(2);
  storage.resize(3);
  EXPECT_THAT(storage.toVector(), ElementsAre(1, 1, 0));
  EXPECT_EQ(clone.get(40'000), 1);
}

TEST_P(EveryType, SurvivesSerialization) {
  for (const std::vector<int> &values : {std::vector<int>{}, {1, 0, 1}}) {
    const Storage copy = Storage::deserialize(Storage::of(values).cast(GetParam()).serialize());
    EXPECT_EQ(copy.dtype(), GetParam());
    EXPECT_EQ(copy.toVector<int>(), values);
  }
}

INSTANTIATE_TEST_SUITE_P(Storage, EveryType, testing::Range<tcc_dtype>(TCC_BOOL, TCC_F64 + 1));

TEST(Storage, KeepsLongIntegersExact) {
  Storage storage(TCC_I64, 1);
  storage.fill(INT64_MAX - 1);
  EXPECT_EQ(storage.get<int64_t>(0), INT64_MAX - 1);
}

TEST(Storage, IteratesInPlace) {
  const Storage storage(TCC_I16, 3);
  std::iota(storage.elements<int16_t>().begin(), storage.elements<int16_t>().end(), 5);
  EXPECT_THAT(storage.toVector(), ElementsAre(5, 6, 7));
  EXPECT_ERROR(storage.elements<float>(), "holds i16, not f32");
}

TEST(Storage, Prints) {
  EXPECT_EQ(Storage::of<float>({1, 0.1f, NAN}).toString(), "[1, 0.1, nan] (f32 storage of size 3)");
  EXPECT_EQ(Storage::of<bool>({true}).toString(), "[true] (bool storage of size 1)");
  EXPECT_EQ(Storage(TCC_U8, 1001).toString(), "[0, 0, 0, ..., 0, 0, 0] (u8 storage of size 1001)");
  std::array<char, 4> cut;
  EXPECT_EQ(tcc_storage_format(Storage(TCC_U8, 1).handle(), cut.data(), cut.size()), 26);
  EXPECT_STREQ(cut.data(), "[0]");
}

TEST(Storage, CopiesBetweenTypesOfOneSize) {
  Storage target(TCC_I32, 2);
  target.copyFrom(Storage::of<double>({2.5, -3}));
  EXPECT_THAT(target.toVector(), ElementsAre(2, -3));
  EXPECT_ERROR(target.copyFrom(Storage(TCC_I32, 3)), "cannot copy 3 elements");
}

TEST(Storage, RejectsBadArguments) {
  EXPECT_ERROR(Storage(TCC_F32, -1), "negative");
  EXPECT_ERROR(Storage(TCC_F32, INT64_MAX), "overflows");
  EXPECT_ERROR(Storage(10, 1), "10 is not an element type");
  EXPECT_EQ(tcc_storage_create(TCC_F32, 1, nullptr), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(tcc_storage_resize(nullptr, 1), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_STREQ(tcc_last_error(), "the argument 'storage' is null");
}

TEST(Storage, RejectsEveryDamageToItsBytes) {
  const std::string bytes = Storage::of<float>({1, 2}).serialize();
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] ^= 1;
    EXPECT_THROW(Storage::deserialize(damaged), Exception) << i;
    EXPECT_THROW(Storage::deserialize(bytes.substr(0, i)), Exception) << i;
  }
}

TEST(Storage, ReleasesWrappedMemoryAfterItsLastUser) {
  std::array<float, 2> memory = {1, 2};
  int releases = 0;
  auto count = [](void *counter) { ++*static_cast<int *>(counter); };
  tcc_storage *storage = nullptr;
  ASSERT_NE(tcc_storage_wrap(TCC_F32, memory.data(), -1, count, &releases, &storage), TCC_OK);
  ASSERT_EQ(tcc_storage_wrap(TCC_F32, memory.data(), 2, count, &releases, &storage), TCC_OK);
  EXPECT_NE(tcc_storage_resize(storage, 3), TCC_OK);
  {
    Tensor view(Storage(storage), {2});
    EXPECT_EQ(tcc_storage_ref_count(storage), 1);
    view.set({1}, 5);
    EXPECT_EQ(releases, 0);
  }
  EXPECT_EQ(releases, 1);
  EXPECT_THAT(memory, ElementsAre(1, 5));
}

TEST(Storage, CountsReferencesAcrossThreads) {
  const Storage storage(TCC_U8, 1);
  auto churn = [&] {
    for (int i = 0; i < 10'000; ++i) {
      tcc_storage_retain(storage.handle());
      tcc_storage_release(storage.handle());
    }
  };
  std::thread other(churn);
  churn();
  other.join();
  EXPECT_EQ(tcc_storage_ref_count(storage.handle()), 1);
  const Tensor view(storage, {1});
  EXPECT_EQ(tcc_storage_ref_count(storage.handle()), 2);
}

TEST(SharedStorage, MovesOnceAndRefusesToResize) {
  Storage storage = Storage::of<int>({1, 2});
  const Tensor view(storage, {2});
  EXPECT_FALSE(storage.isShared());
  EXPECT_ERROR(storage.sharedHandle(), "share it first");
  storage.share();
  void *const data = storage.data();
  storage.share();
  EXPECT_TRUE(storage.isShared());
  EXPECT_EQ(storage.data(), data);
  EXPECT_EQ(view.data(), data);
  EXPECT_THAT(view.toVector(), ElementsAre(1, 2));
  EXPECT_ERROR(storage.resize(3), "a shared storage cannot be resized");
  EXPECT_FALSE(storage.clone().isShared());
}

TEST(SharedStorage, IsSeenByAnotherProcess) {
  Storage storage = Storage::of<int>({20, 0});
  storage.share();
  const pid_t child = fork();
  if (child == 0) {
    Storage attached = Storage::attach(storage.sharedHandle());
    attached.set(1, attached.get(0) + 1);
    _exit(0);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  EXPECT_THAT(storage.toVector(), ElementsAre(20, 21));
}

TEST(SharedStorage, RejectsAStaleHandleWhoseDescriptorIsInUseAgain) {
  std::string handle;
  {
    Storage first(TCC_F32, 0);
    first.share();
    handle = first.sharedHandle();
    EXPECT_EQ(Storage::attach(handle).size(), 0);
  }
  Storage second(TCC_F32, 1);
  second.share();
  EXPECT_ERROR(Storage::attach(handle), "has released the storage");
  EXPECT_ERROR(Storage::attach("model.pt"), "is not the handle");
}

TEST(PinnedStorage, IsACopyThatStaysPinned) {
  const Storage plain = Storage::of<int>({1, 2});
  Storage pinned = plain.pin();
  pinned.resize(3);
  EXPECT_FALSE(plain.isPinned());
  EXPECT_TRUE(pinned.isPinned());
  EXPECT_EQ(pinned.device(), "cpu");
  EXPECT_THAT(pinned.toVector(), ElementsAre(1, 2, 0));
  EXPECT_EQ(pinned.pin().handle(), pinned.handle());
}

TEST(PinnedStorage, NamesTheLimitThatForbidsIt) {
  auto pinTooMuch = [] {
    const rlimit limit = {4096, 4096};
    constexpr uid_t nobody = 65534; // The limit does not bind root.
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || (getuid() == 0 && setuid(nobody) != 0))
      _exit(100);
    tcc_storage *pinned = nullptr;
    const tcc_status status = tcc_storage_pin(Storage(TCC_U8, 1 << 20).handle(), &pinned);
    std::fputs(tcc_last_error(), stderr);
    _exit(status);
  };
  EXPECT_EXIT(pinTooMuch(), testing::ExitedWithCode(TCC_ERROR_SYSTEM),
              "cannot pin 1.0 MiB.*4.0 KiB.*ulimit -l");
}

std::vector<double> castOf(const std::vector<double> &values, tcc_dtype to) {
  const std::vector<double> fromFloat = Storage::of(values).cast(TCC_F32).cast(to).toVector();
  EXPECT_EQ(Storage::of(values).cast(to).toVector(), fromFloat);
  return fromFloat;
}

TEST(Cast, RoundsAsPyTorchDoes) {
  EXPECT_THAT(castOf({1.9, -1.9}, TCC_I32), ElementsAre(1, -1));
  EXPECT_THAT(castOf({300, -1}, TCC_U8), ElementsAre(44, 255));
  EXPECT_THAT(castOf({70000, 65519, 0x1p-25, 0x3p-25}, TCC_F16),
              ElementsAre(INFINITY, 65504, 0, 0x1p-23));
  EXPECT_THAT(castOf({1.00390625, 1.01171875}, TCC_BF16), ElementsAre(1, 1.015625));
  EXPECT_THAT(castOf({NAN, 0.1, -0.0}, TCC_BOOL), ElementsAre(1, 1, 0));
}

TEST(Cast, RoundsADoubleOnlyOnce) {
  const Storage justOverTies = Storage::of<double>({1 + 0x1p-8 + 0x1p-30, 1 + 0x1p-11 + 0x1p-30});
  EXPECT_EQ(justOverTies.cast(TCC_BF16).get(0), 1 + 0x1p-7);
  EXPECT_EQ(justOverTies.cast(TCC_F16).get(1), 1 + 0x1p-10);
}

TEST(Cast, GivesDefinedIntegersForNanAndHugeFloats) {
  const std::vector<double> values = {NAN, INFINITY, -INFINITY, 1e30};
  EXPECT_THAT(castOf(values, TCC_I64), testing::Each(-0x1p63));
  EXPECT_THAT(castOf(values, TCC_I32), testing::Each(INT32_MIN));
  for (tcc_dtype narrow : {TCC_I16, TCC_I8, TCC_U8})
    EXPECT_THAT(castOf(values, narrow), testing::Each(0));
}

// Single elements take the portable code, and arrays the CPU's instructions where it has them.
TEST(Cast, TreatsEveryHalfAlikeAloneAndInAnArray) {
  Storage halves(TCC_F16, 1 << 16);
  auto *bits = static_cast<uint16_t *>(halves.data());
  std::iota(bits, bits + halves.size(), 0);
  const std::vector<float> widened = halves.toVector<float>();
  std::vector<float> nearTies;
  for (int64_t i = 0; i < halves.size(); ++i) {
    if (std::isnan(widened[i])) {
      ASSERT_TRUE(std::isnan(halves.get<float>(i)));
      continue;
    }
    ASSERT_EQ(halves.get<float>(i), widened[i]);
    const float tie = (widened[i] + widened[i + 1]) / 2;
    if (!std::isnan(tie))
      nearTies.insert(nearTies.end(),
                      {std::nextafter(tie, 0.f), tie, std::nextafter(tie, 2 * tie)});
  }
  const std::vector<float> rounded = Storage::of(nearTies).cast(TCC_F16).toVector<float>();
  for (size_t i = 0; i < nearTies.size(); ++i) {
    halves.set(0, nearTies[i]);
    ASSERT_EQ(halves.get<float>(0), rounded[i]) << nearTies[i];
  }
}

} // namespace
