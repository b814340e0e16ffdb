#include "runtime/support/TemporaryFolder.h"
#include "tcc/tcc.hpp"
#include "test/unit/Expect.h"

#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

using namespace tcc;
using testing::ElementsAre;

namespace {

Tensor randomTensor(const Tensor::Numbers &shape, unsigned seed) {
  std::mt19937 random(seed);
  Tensor tensor(TCC_F32, shape);
  for (float &value : tensor.storage().elements<float>())
    value = random() % 100;
  return tensor;
}

std::string contentOf(const std::string &path) {
  std::string content(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(content.data(), std::ssize(content));
  return content;
}

struct Format {
  const char *extension;
  tcc_compression compression;
};

class EveryFormat : public testing::TestWithParam<Format> {
protected:
  void save(const std::vector<Tensor> &tensors) {
    Saver saver(path);
    for (size_t i = 0; i < tensors.size(); ++i)
      saver.push("t" + std::to_string(i), tensors[i], GetParam().compression, 1);
    saver.save();
  }

  TemporaryFolder folder;
  std::string path = folder.pathOf("file") + GetParam().extension;
};

TEST_P(EveryFormat, IsReadFromSeveralThreads) {
  const Tensor large = randomTensor({300, 1000}, 1);
  const std::vector<Tensor> tensors = {randomTensor({3}, 2).cast(TCC_U8), large,
                                       Tensor(large.storage(), {7, 300}, {-1, 1000}, 6),
                                       Tensor(TCC_I64, {}), Tensor(TCC_BOOL, {2, 0})};
  save(tensors);
  const Checkpoint checkpoint(path);
  EXPECT_THAT(checkpoint.names(), ElementsAre("t0", "t1", "t2", "t3", "t4"));
  auto readAll = [&] {
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Tensor tensor = checkpoint.read("t" + std::to_string(i));
      EXPECT_EQ(tensor.dtype(), tensors[i].dtype());
      EXPECT_EQ(tensor.shape(), tensors[i].shape());
      EXPECT_TRUE(tensor.toVector<float>() == tensors[i].toVector<float>());
    }
  };
  const std::jthread first(readAll), second(readAll), third(readAll);
}

TEST_P(EveryFormat, GivesTensorsThatAreIndependentOfTheFile) {
  save({Tensor(TCC_F32, {100'000})});
  const std::string before = contentOf(path);
  Tensor tensor = Checkpoint(path).read("t0");
  tensor.set({99'999}, 5);
  EXPECT_TRUE(contentOf(path) == before);
  save({tensor});
  EXPECT_EQ(Checkpoint(path).read("t0").get({99'999}), 5);
}

TEST_P(EveryFormat, IsRejectedWhenCutAnywhere) {
  save({randomTensor({4}, 1)});
  const std::string content = contentOf(path);
  for (size_t size = 0; size <= content.size(); ++size) {
    tcc_checkpoint *checkpoint = nullptr;
    EXPECT_EQ(tcc_checkpoint_open_memory(content.data(), size, &checkpoint),
              size < content.size() ? TCC_ERROR_FILE : TCC_OK)
        << size;
    tcc_checkpoint_close(checkpoint);
  }
}

TEST_P(EveryFormat, ReportsAFileThatShrankWhileOpen) {
  save({randomTensor({100'000}, 1)});
  const Checkpoint checkpoint(path);
  std::filesystem::resize_file(path, 1000);
  EXPECT_ERROR(checkpoint.read("t0"), "truncated");
}

INSTANTIATE_TEST_SUITE_P(
    Checkpoint, EveryFormat,
    testing::Values(Format{".pt", TCC_COMPRESSION_NONE}, Format{".pt", TCC_COMPRESSION_DEFLATE},
                    Format{".npz", TCC_COMPRESSION_NONE}, Format{".npz", TCC_COMPRESSION_GZIP},
                    Format{".safetensors", TCC_COMPRESSION_NONE},
                    Format{".ftz", TCC_COMPRESSION_NONE}, Format{".ftz", TCC_COMPRESSION_GZIP},
                    Format{".ftz", TCC_COMPRESSION_ZLIB}, Format{".ftz", TCC_COMPRESSION_DEFLATE}));

TEST(Checkpoint, KeepsTiedTensorsTied) {
  const TemporaryFolder folder;
  const std::string path = folder.pathOf("tied.pt");
  Tensor weight = randomTensor({2}, 1);
  weight.setRequiresGrad(true);
  Saver(path).push("a", weight).push("b", weight).save();
  const Checkpoint checkpoint(path);
  Tensor a = checkpoint.read("a");
  a.set({0}, -1);
  EXPECT_EQ(checkpoint.read("b").get({0}), -1);
  EXPECT_TRUE(a.requiresGrad());

  tcc_tensor *missing = nullptr;
  EXPECT_EQ(tcc_checkpoint_read(checkpoint.handle(), "c", &missing), TCC_ERROR_NOT_FOUND);
  EXPECT_NE(tcc_checkpoint_read_at(checkpoint.handle(), 2, &missing), TCC_OK);
  EXPECT_EQ(tcc_checkpoint_name(checkpoint.handle(), 2), nullptr);
}

TEST(Saver, RefusesWhatItsFormatCannotHold) {
  const Tensor tensor(TCC_F32, {1});
  EXPECT_ERROR(Saver("a.txt"), "a.txt: the extension chooses the format");
  EXPECT_ERROR(Saver("a.ftz").push("x", tensor).push("x", tensor), "two tensors are called 'x'");
  EXPECT_ERROR(Saver("a.ftz").push("x", tensor, TCC_COMPRESSION_GZIP, 10), "0 to 9");
  EXPECT_ERROR(Saver("a.ftz").push("x", tensor, 4), "not a kind of compression");
  EXPECT_ERROR(Saver("a.pt").push("\xff", tensor), "not UTF-8");
  EXPECT_ERROR(Saver("a.npy").push("x", tensor).push("y", tensor), "holds one tensor");
  EXPECT_ERROR(Saver("a.safetensors").push("x", tensor, TCC_COMPRESSION_ZLIB), "no compression");
}

TEST(Saver, LeavesTheOldFileWhenATensorIsLostMidway) {
  const TemporaryFolder folder;
  const std::string path = folder.pathOf("file.ftz");
  std::ofstream(path) << "old";
  const Tensor lost(TCC_F32, {2});
  Saver saver(path);
  saver.push("first", randomTensor({300, 1000}, 1), TCC_COMPRESSION_GZIP, 1).push("lost", lost);
  lost.storage().resize(1);
  EXPECT_ERROR(saver.save(), "outside its storage");
  EXPECT_EQ(contentOf(path), "old");
}

} // namespace
