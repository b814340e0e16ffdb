#include "compiler/backend/Backend.h"
#include "compiler/backend/Names.h"
#include "runtime/model/Model.h"
#include "runtime/model/ModelNote.h"
#include "runtime/support/Error.h"
#include "runtime/support/TemporaryFolder.h"
#include "tcc/runtime.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <filesystem>
#include <gmock/gmock.h>

namespace tcc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Row `task` of the result is `OPERATION` of that row of the input and the weights.
constexpr llvm::StringLiteral kernelText = R"(
define void @rows(ptr %arguments, i64 %task, ptr %scratch) {
  %weightsAt = getelementptr ptr, ptr %arguments, i64 1
  %outputAt = getelementptr ptr, ptr %arguments, i64 2
  %input = load ptr, ptr %arguments
  %weights = load ptr, ptr %weightsAt
  %output = load ptr, ptr %outputAt
  %from = getelementptr <16 x float>, ptr %input, i64 %task
  %to = getelementptr <16 x float>, ptr %output, i64 %task
  %x = load <16 x float>, ptr %from, align 4
  %w = load <16 x float>, ptr %weights, align 64
  %y = OPERATION <16 x float> %x, %w
  store <16 x float> %y, ptr %to, align 4
  ret void
})";

class Backend : public testing::Test {
protected:
  std::string emit(const std::string &file, const std::string &operation = "fmul") {
    std::string text = kernelText.str();
    text.replace(text.find("OPERATION"), std::strlen("OPERATION"), operation);
    llvm::SMDiagnostic diagnostic;

    using enum Address::Region;
    EntrySignature signature = {{{"x", DType::F32, {1, 16}, true}},
                                {{"output0", DType::F32, {1, 16}, true}}};
    Program program = {{{signature}}};
    for (int64_t batch : {4, 1})
      program.entries[0].plans.push_back(
          {batch,
           {{TccStepLaunch, "rows", batch, {{Input}, {Weights, 0, weightsOffset}}, {{Output}}}},
           {{"scale", "mul", "rows", 16 * batch}}});
    if (train)
      program.training = trainingStep();
    program.weightsBytes = weightsOffset + 64;
    program.writeWeights = [&](llvm::raw_ostream &out) {
      std::string block(1 << 20, 0);
      for (int64_t left = weightsOffset; left > 0; left -= block.size())
        out << llvm::StringRef(block).take_front(left);
      std::vector<float> row(16, weight);
      out.write(reinterpret_cast<const char *>(row.data()), 64);
    };
    std::string path = folder.pathOf(file);
    std::vector<Variant> variants;
    for (const Target &target : resolveTargets({cpu, "", triple}))
      variants.push_back({target, program, llvm::parseAssemblyString(text, diagnostic, context)});
    emitModel(std::move(variants), {"scale", path, true, profile, separate});
    return path;
  }

  /// y = x * w, whose backward pass takes two steps: dx = dy * w * w.
  Training trainingStep() const {
    using enum Address::Region;
    Port row = {"row", DType::F32, {1, 16}, true};
    Address w = {Input, 2};
    return {{true,
             2,
             {{row, TCC_ROLE_INPUT},
              {row, TCC_ROLE_OUTPUT},
              {{"w", DType::F32, {16}}, TCC_ROLE_PARAMETER},
              {row, TCC_ROLE_OUTPUT_GRADIENT, 1},
              {row, TCC_ROLE_INPUT_GRADIENT, 0}}},
            {-1, -1, weightsOffset, -1, -1},
            {2,
             {{TccStepLaunch, "rows", 2, {{Input, 0}, w}, {{Input, 1}}},
              {TccStepLaunch, "rows", 2, {{Input, 3}, w}, {{Workspace}}, 1},
              {TccStepLaunch, "rows", 2, {{Workspace}, w}, {{Input, 4}}, 1, {1}}},
             {{"scale", "mul"}, {"scale", "mul backward"}},
             128},
            1};
  }

  static std::string contentOf(const std::string &path) {
    return std::string(mapFile(path).view());
  }

  using ModelPtr = std::unique_ptr<tcc_model, decltype(&tcc_model_close)>;
  using TensorPtr = std::unique_ptr<tcc_tensor, decltype(&tcc_tensor_release)>;

  static ModelPtr open(const std::string &path, const std::string &weights = "") {
    tcc_instance_options options = {sizeof options};
    options.weights_path = weights.empty() ? nullptr : weights.c_str();
    tcc_model *model = nullptr;
    tcc_model_open(path.c_str(), &options, &model);
    return {model, tcc_model_close};
  }

  static TensorPtr twos(tcc_dtype dtype, std::vector<int64_t> shape) {
    tcc_tensor *tensor = nullptr;
    tcc_tensor_create(dtype, shape.size(), shape.data(), &tensor);
    tcc_storage_fill(tcc_tensor_storage(tensor), 2);
    return {tensor, tcc_tensor_release};
  }

  /// The last element of the result for a batch of twos.
  static double lastResult(const ModelPtr &model, int64_t batch) {
    TensorPtr x = twos(TCC_F32, {batch, 16});
    tcc_tensor *input = x.get(), *output = nullptr;
    EXPECT_EQ(tcc_model_run(model.get(), &input, 1, &output, 1), TCC_OK) << tcc_last_error();
    double value = 0;
    tcc_storage_get(tcc_tensor_storage(output), batch * 16 - 1, &value);
    tcc_tensor_release(output);
    return value;
  }

  llvm::LLVMContext context;
  TemporaryFolder folder;
  std::string cpu = "host";
  int64_t weightsOffset = 128;
  float weight = 3;
  bool profile = false;
  bool train = false;
  bool separate = false;
  std::string triple;
};

TEST_F(Backend, ALibraryRunsOnAnyBatch) {
  ModelPtr model = open(emit("a.so"));
  ASSERT_TRUE(model) << tcc_last_error();
  for (int64_t batch : {1, 4, 11})
    EXPECT_EQ(lastResult(model, batch), 6);
  EXPECT_STREQ(tcc_model_get_info(model.get())->inputs[0].name, "x");
  EXPECT_EQ(tcc_model_profile(model.get()), nullptr);
}

TEST_F(Backend, AReplacedFileOpensAsTheNewModel) {
  ModelPtr before = open(emit("a.so")), after = open(emit("a.so", "fadd"));
  EXPECT_EQ(lastResult(before, 1), 6);
  EXPECT_EQ(lastResult(after, 1), 5);
}

TEST_F(Backend, TensorsAreChecked) {
  ModelPtr model = open(emit("a.so"));
  auto refusal = [&](const TensorPtr &x, const TensorPtr &y) {
    tcc_tensor *input = x.get(), *output = y.get();
    EXPECT_EQ(tcc_model_run(model.get(), &input, 1, &output, 1), TCC_ERROR_INVALID_ARGUMENT);
    return std::string(tcc_last_error());
  };
  TensorPtr good = twos(TCC_F32, {2, 16});
  EXPECT_THAT(refusal(twos(TCC_F64, {2, 16}), good), HasSubstr("'x' must be f32 Nx16, but is f64"));
  EXPECT_THAT(refusal(twos(TCC_F32, {2, 15}), good), HasSubstr("but is f32 2x15"));
  EXPECT_THAT(refusal(twos(TCC_F32, {}), good), HasSubstr("but is f32 scalar"));
  EXPECT_THAT(refusal(twos(TCC_F32, {3, 16}), good), HasSubstr("'output0' must be f32 3x16"));
  EXPECT_THAT(refusal(good, good), HasSubstr("overlaps"));
}

TEST_F(Backend, TensorsMayHaveAnyStrides) {
  ModelPtr model = open(emit("a.so"));
  TensorPtr x = twos(TCC_F32, {16, 2}), y = twos(TCC_F32, {16, 2});
  int64_t shape[] = {2, 16}, strides[] = {1, 2}, index[] = {1, 3};
  for (tcc_tensor *tensor : {x.get(), y.get()})
    ASSERT_EQ(tcc_tensor_set_layout(tensor, 2, shape, strides, 0), TCC_OK);
  tcc_tensor_set(x.get(), index, 10);
  tcc_tensor *input = x.get(), *output = y.get();
  ASSERT_EQ(tcc_model_run(model.get(), &input, 1, &output, 1), TCC_OK);
  double value = 0;
  tcc_tensor_get(output, index, &value);
  EXPECT_EQ(value, 30);
}

TEST_F(Backend, AProfileCountsEachPlansLayers) {
  profile = true;
  ModelPtr model = open(emit("a.so"));
  lastResult(model, 6);
  const tcc_model_info *info = tcc_model_get_info(model.get());
  ASSERT_EQ(info->layer_count, 2);
  EXPECT_EQ(info->layers[0].flops, 64);
  EXPECT_EQ(tcc_model_profile(model.get())[1].calls, 2);
  tcc_model_reset_profile(model.get());
  EXPECT_EQ(tcc_model_profile(model.get())[1].calls, 0);
}

TEST_F(Backend, OnlyAModelForTrainingHoldsItsStep) {
  std::string plain = emit("plain.so");
  EXPECT_EQ(ModelLibrary::load(plain).training(), nullptr);
  EXPECT_THAT(contentOf(plain), testing::Not(HasSubstr("backward")));

  train = true;
  ModelLibrary library = ModelLibrary::load(emit("a.so"));
  const tcc_training_descriptor &step = *library.training();
  EXPECT_EQ(step.info->batch, 2);
  EXPECT_EQ(step.info->forward_layer_count, 1);
  EXPECT_EQ(step.info->arrays[3].source, 1);
  EXPECT_EQ(step.workspace_bytes(1), library.descriptor->workspace_bytes(1) + 128);
  EXPECT_THAT(contentOf(folder.pathOf("a.h")), HasSubstr("training step for a batch of 2"));

  tcc_instance *instance = nullptr;
  ASSERT_EQ(step.create(nullptr, &instance), TCC_OK);
  std::vector<float> x(32, 2), y(32), dy(32, 5), dx(32);
  void *arrays[] = {x.data(), y.data(), const_cast<void *>(step.initial_value(instance, 2)),
                    dy.data(), dx.data()};
  EXPECT_EQ(step.forward(instance, arrays), TCC_OK);
  EXPECT_EQ(step.backward(instance, arrays), TCC_OK);
  EXPECT_THAT(y, testing::Each(6));
  EXPECT_THAT(dx, testing::Each(45));
  EXPECT_EQ(library.descriptor->profile(instance)[1].calls, 1);
  EXPECT_EQ(library.descriptor->run(instance, 1, arrays, arrays + 1), TCC_ERROR_INVALID_ARGUMENT);
  library.descriptor->destroy(instance);
}

TEST_F(Backend, SeveralProcessorsShareOneCopyOfTheWeights) {
  weightsOffset = 1 << 20;
  train = true;
  cpu = "x86-64-v2,x86-64-v4,x86-64-v3";
  std::string best = __builtin_cpu_supports("avx512vl") ? "x86-64-v4" : "x86-64-v3";
  for (std::string wanted : {"x86-64-v2", "x86-64-v3", "another"}) {
    setenv("TCC_CPU", wanted.c_str(), 1);
    std::string path = emit("a.so");
    ModelPtr model = open(path);
    EXPECT_EQ(tcc_model_get_info(model.get())->cpu, wanted == "another" ? best : wanted);
    EXPECT_EQ(lastResult(model, 5), 6);
    EXPECT_EQ(ModelLibrary::load(path).training()->info->batch, 2);
    EXPECT_LT(contentOf(path).size(), weightsOffset * 1.1);
  }
  unsetenv("TCC_CPU");
}

TEST_F(Backend, AnotherArchitectureIsRefusedByName) {
  triple = "aarch64-linux-gnu";
  EXPECT_THAT(contentOf(emit("a.s")), HasSubstr("fmul\tv"));
  EXPECT_FALSE(open(emit("a.so")));
  EXPECT_THAT(tcc_last_error(), HasSubstr("another architecture"));
}

TEST_F(Backend, SeparateWeightsAreFoundOrNamed) {
  separate = true;
  weightsOffset = 1 << 20;
  std::string library = emit("a.so"), beside = folder.pathOf("a.tccweights");
  EXPECT_LT(contentOf(library).size(), weightsOffset / 10);
  EXPECT_EQ(lastResult(open(library), 1), 6);

  std::string moved = folder.pathOf("moved");
  std::filesystem::rename(beside, moved);
  EXPECT_FALSE(open(library));
  EXPECT_THAT(tcc_last_error(), HasSubstr("('a.tccweights') cannot be opened"));
  ModelPtr first = open(library, moved);
  EXPECT_FALSE(open(library, library)) << "a named file is checked, though another is in use";

  std::filesystem::remove(moved);
  ModelPtr second = open(library);
  first.reset();
  EXPECT_EQ(lastResult(second, 1), 6) << "instances share the file for as long as one lives";
}

TEST_F(Backend, ALoadedLibraryOutlivesItsFiles) {
  separate = true;
  ModelLibrary library = ModelLibrary::load(emit("a.so"));
  ASSERT_TRUE(std::filesystem::remove(folder.pathOf("a.tccweights")));
  tcc_model *model = nullptr;
  ASSERT_EQ(tcc_model_from_descriptor(library.descriptor, nullptr, &model), TCC_OK);
  EXPECT_EQ(lastResult({model, tcc_model_close}, 1), 6);
}

TEST_F(Backend, SeparateWeightsAreFoundBesideALinkOrItsTarget) {
  namespace fs = std::filesystem;
  separate = true;
  fs::create_directory(folder.pathOf("links"));
  std::string link = folder.pathOf("links/a.so");
  fs::create_symlink(emit("a.so"), link);
  EXPECT_TRUE(open(link)) << tcc_last_error();
  fs::rename(folder.pathOf("a.tccweights"), folder.pathOf("links/a.tccweights"));
  EXPECT_TRUE(open(link)) << tcc_last_error();
}

TEST_F(Backend, WrongOrDamagedWeightsAreRefused) {
  separate = true;
  std::string library = emit("a.so"), whole = contentOf(folder.pathOf("a.tccweights"));
  auto refusal = [&](const std::string &content) {
    EXPECT_FALSE(open(library, folder.write("given", content)));
    return std::string(tcc_last_error());
  };
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
    EXPECT_THAT(refusal(changed), HasSubstr(at >= 64      ? "damaged"
                                            : at / 8 == 1 ? "another version"
                                                          : "another model"));
    EXPECT_THAT(refusal(whole.substr(0, at)), HasSubstr("truncated"));
  }
  EXPECT_THAT(refusal(whole + '\0'), HasSubstr("damaged"));
  weight = 4;
  emit("b.so");
  EXPECT_THAT(refusal(contentOf(folder.pathOf("b.tccweights"))), HasSubstr("another model"));
  EXPECT_FALSE(open(library, folder.pathOf(".")));
  EXPECT_TRUE(open(library, folder.write("given", whole)));
}

TEST_F(Backend, AFailureReplacesNoneOfTheThreeFiles) {
  separate = true;
  std::string library = emit("a.so");
  weight = 4;
  EXPECT_THROW(emit("a.so", "frem"), Error);
  EXPECT_EQ(lastResult(open(library), 1), 6);
  EXPECT_EQ(lastResult(open(emit("a.so")), 1), 8);
}

TEST_F(Backend, EveryContainerIsReproducibleAndCarriesItsNote) {
  for (std::string extension : {".so", ".o", ".a"}) {
    std::string path = emit("a" + extension);
    EXPECT_EQ(contentOf(path), contentOf(emit("b" + extension)));
    EXPECT_EQ(readModelNote(InputFile::open(path)).name, "scale");
    EXPECT_EQ(bool(open(path)), extension == ".so");
  }
}

TEST_F(Backend, ATruncatedLibraryIsRefused) {
  std::string library = contentOf(emit("a.so"));
  for (size_t size = 0; size < library.size(); size += 331)
    EXPECT_FALSE(open(folder.write("cut.so", library.substr(0, size)))) << size;
}

TEST_F(Backend, AnotherAbiVersionIsRefused) {
  std::string library = contentOf(emit("a.so"));
  library[library.find(std::string_view("\1\0\0\0tcc\0", 8))] = 2;
  EXPECT_FALSE(open(folder.write("newer.so", library)));
  EXPECT_THAT(tcc_last_error(), HasSubstr("ABI version 2"));
}

TEST_F(Backend, ACallIntoLibmLeavesNoFile) {
  for (const char *file : {"a.so", "a.o"})
    EXPECT_THAT([&] { emit(file, "frem"); }, testing::ThrowsMessage<Error>(HasSubstr("fmodf")));
  EXPECT_TRUE(std::filesystem::is_empty(folder.pathOf(".")));
}

TEST_F(Backend, VectorsAreAsWideAsTheProcessors) {
  for (auto [name, wanted] : {std::pair{"x86-64-v2", "%xmm"},
                              {"haswell", "%ymm"},
                              {"x86-64-v4", "%zmm"},
                              {"skylake-avx512", "%zmm"}}) {
    cpu = name;
    EXPECT_THAT(contentOf(emit("a.s")), HasSubstr(wanted)) << name;
  }
}

TEST(Target, ALevelHasTheFeaturesThatItImplies) {
  EXPECT_THAT(resolveTarget("x86-64-v2", "").features, HasSubstr("+ssse3"));
  EXPECT_EQ(resolveTarget("x86-64-v3", "").machine.vectorBytes, 32);
  EXPECT_THAT(resolveTarget("x86-64-v4", "").features, HasSubstr("+avx512f"));
}

TEST(Target, TuningChangesTheScheduleAlone) {
  Target tuned = resolveTarget("x86-64-v2", "x86-64-v4");
  EXPECT_EQ(tuned.features, resolveTarget("x86-64-v2", "").features);
  EXPECT_EQ(tuned.machine.vectorBytes, 64);
  EXPECT_FALSE(tuned.machine.hasFma);
  EXPECT_THROW(resolveTarget("core2", ""), Error);
  EXPECT_THROW(resolveTarget("host", "pentium9"), Error);
}

TEST(Target, AListIsRankedAndHasNoTwins) {
  auto names = [](const std::string &cpus, const std::string &triple = "") {
    return llvm::map_to_vector(resolveTargets({cpus, "", triple}),
                               [](const Target &x) { return x.cpu; });
  };
  EXPECT_THAT(names("x86-64-v3, x86-64-v4,nehalem,znver4,haswell,x86-64-v2"),
              ElementsAre("znver4", "x86-64-v4", "x86-64-v3", "nehalem"));
  for (const char *triple : {"aarch64", "arm64", "aarch64-linux-gnu", "aarch64-unknown-linux-gnu"})
    EXPECT_THAT(names("host", triple),
                ElementsAre("generic+dotprod+i8mm+bf16", "generic+dotprod", "generic"))
        << triple;
  EXPECT_THAT(names("cortex-a72,neoverse-n1", "aarch64"),
              ElementsAre("cortex-a72+dotprod+i8mm+bf16", "cortex-a72+dotprod", "cortex-a72"));
  EXPECT_THAT(names("x86-64-v2", "x86_64-pc-linux-gnu"), ElementsAre("x86-64-v2"));
}

TEST(Target, AMistakeIsNamed) {
  auto refuses = [](const char *cpus, const char *triple, const char *message) {
    EXPECT_THAT([&] { resolveTargets({cpus, "", triple}); },
                testing::ThrowsMessage<Error>(HasSubstr(message)));
  };
  refuses("x86-64-v2,skylak", "", "'skylak' is not a known processor");
  refuses("x86-64-v2,", "", "an empty name");
  refuses("", "", "an empty name");
  refuses("cortex-a72", "", "needs --target aarch64");
  refuses("haswell", "aarch64", "is an x86-64 processor");
  refuses("generic,host", "aarch64", "this machine's processor");
  for (const char *triple : {"riscv64-linux-gnu", "aarch64-apple-darwin", "aarch64-linux-android",
                             "aarch64_be-linux-gnu", "x86_64-linux-musl", "x86_64-linux-gnux32",
                             "aarch64-windows", "wasm64", "arm-linux-gnueabihf", "arm"})
    refuses("host", triple, "is not supported");
}

TEST(Names, APrefixIsAnIdentifier) {
  EXPECT_EQ(symbolPrefix("", "out/libres-net.18.so"), "res_net_18");
  EXPECT_EQ(symbolPrefix("", "3d.o"), "model_3d");
  EXPECT_EQ(symbolPrefix("", "tcc.a"), "model_tcc");
  EXPECT_EQ(symbolPrefix("", "模型.so"), "model");
  EXPECT_THROW(symbolPrefix("a b", ""), Error);
  EXPECT_THROW(symbolPrefix("pthread", ""), Error);
}

TEST(Names, ParametersAreDistinctAndNoKeywords) {
  EXPECT_THAT(parameterNames({"input.1", "input_1", "class", "0", "X", "x"}),
              ElementsAre("input_1", "input_12", "the_class", "the_0", "x", "x2"));
  EXPECT_THAT(extentParameterNames({"batch", "X", "threads", "int"}, {"x", "batch"}),
              ElementsAre("batch", "x2", "threads2", "the_int"));
}

} // namespace
} // namespace tcc
