#include "compiler/backend/Backend.h"
#include "runtime/model/Model.h"
#include "runtime/model/ModelNote.h"
#include "runtime/support/TemporaryFolder.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <numeric>

namespace tcc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum Address::Region;

/// Element `task` of the result is the sum of those of two arrays, and of the second extent.
constexpr llvm::StringLiteral kernelText = R"(
define void @add(ptr %arguments, i64 %task, ptr %scratch) {
  %all = load [4 x ptr], ptr %arguments
  %extents = extractvalue [4 x ptr] %all, 0
  %a = extractvalue [4 x ptr] %all, 1
  %b = extractvalue [4 x ptr] %all, 2
  %c = extractvalue [4 x ptr] %all, 3
  %secondAt = getelementptr i64, ptr %extents, i64 1
  %aAt = getelementptr i64, ptr %a, i64 %task
  %bAt = getelementptr i64, ptr %b, i64 %task
  %cAt = getelementptr i64, ptr %c, i64 %task
  %second = load i64, ptr %secondAt
  %x = load i64, ptr %aAt
  %y = load i64, ptr %bAt
  %sum = add i64 %x, %y
  %result = add i64 %sum, %second
  store volatile i64 %result, ptr %scratch
  store i64 %result, ptr %cAt
  ret void
})";

Port portOf(const std::string &name, const Sizes &sizes) {
  Shape typical = sizes.typical();
  return {name, DType::I64, {typical.begin(), typical.end()}, false, sizes};
}

class OpenModel : public testing::Test {
protected:
  /// With p = x + y + W and q = p + p + W, it gives p + q + W for the second half of the rows.
  EntryPoint halves() const {
    Extent h(height), w(width), count = h * w, skipped = floorDiv(h, 2) * w;
    Extent bytes = roundUp(count * 8, 64);
    Plan plan = {.layers = {{"add", "add"}}, .workspaceBytes = 2 * bytes.typical()};
    plan.steps = {{TccStepLaunch, "add", count, {{Extents}, {Input, 0}, {Input, 1}}, {{Buffer, 0}}},
                  {TccStepLaunch, "add", count, {{Extents}, {Buffer}, {Buffer}}, {{Buffer, 1}}},
                  {TccStepLaunch,
                   "add",
                   count - skipped,
                   {{Extents}, {Buffer, 0, skipped * 8}, {Buffer, 1, skipped * 8}},
                   {{Output}}}};
    plan.buffers = {{bytes}, {bytes, {0}}};
    plan.scratchSizes = {64, roundUp(w, 64)};
    return {{.inputs = {portOf("x", {h, w}), portOf("y", {h, w})},
             .outputs = {portOf("output0", {h - floorDiv(h, 2), w})},
             .extents = {{height, width}, {{!Claim::equal(h, 5), "the export needs H != 5"}}}},
            {plan}};
  }

  std::string emit(const EntryPoint &entry) {
    Program program = {{entry}};
    program.writeWeights = [](llvm::raw_ostream &) {};
    llvm::SMDiagnostic diagnostic;
    std::vector<Variant> variants;
    variants.push_back({resolveTarget("host", ""), std::move(program),
                        llvm::parseAssemblyString(kernelText, diagnostic, context)});
    emitModel(std::move(variants), {"net", folder.pathOf("net.so")});
    return folder.pathOf("net.so");
  }

  Symbol height = {"H", 2, 4, 100}, width = {"W", 0, 3};
  llvm::LLVMContext context;
  TemporaryFolder folder;
};

TEST_F(OpenModel, ItsTypedFunctionsTakeTheExtents) {
  std::string path = emit(halves());
  std::unique_ptr<void, int (*)(void *)> handle(dlopen(path.c_str(), RTLD_NOW), dlclose);
  ASSERT_TRUE(handle) << dlerror();
  auto find = [&]<typename Function>(const char *name, Function *&function) {
    function = reinterpret_cast<Function *>(dlsym(handle.get(), name));
  };
  const tcc_model_descriptor *(*describe)();
  tcc_status (*run)(tcc_instance *, int64_t, int64_t, const int64_t *, const int64_t *, int64_t *);
  tcc_status (*shapes)(tcc_instance *, int64_t, int64_t, int64_t *);
  size_t (*workspaceBytes)(int32_t, int64_t, int64_t);
  find("net_descriptor", describe);
  find("net_run", run);
  find("net_output_shapes", shapes);
  find("net_workspace_bytes_for", workspaceBytes);

  tcc_instance_options options = {sizeof options, 3};
  tcc_instance *instance = nullptr;
  ASSERT_EQ(describe()->create(&options, &instance), TCC_OK);
  for (auto [h, w] : {std::pair<int64_t, int64_t>{4, 3}, {2, 0}, {7, 1}, {99, 1009}, {3, 2}}) {
    int64_t shape[2];
    ASSERT_EQ(shapes(instance, h, w, shape), TCC_OK);
    EXPECT_THAT(shape, ElementsAre((h + 1) / 2, w));
    std::vector<int64_t> x(h * w), y(h * w, 10), result(shape[0] * w);
    std::iota(x.begin(), x.end(), 0);
    ASSERT_EQ(run(instance, h, w, x.data(), y.data(), result.data()), TCC_OK);
    for (int64_t i = 0; i < std::ssize(result); ++i)
      ASSERT_EQ(result[i], 3 * (h / 2 * w + i + 10 + w) + 2 * w);
  }

  auto refusal = [&](int64_t h, int64_t w) {
    EXPECT_EQ(workspaceBytes(1, h, w), 0);
    EXPECT_EQ(run(instance, h, w, nullptr, nullptr, nullptr), TCC_ERROR_INVALID_ARGUMENT);
    return std::string(describe()->last_error(instance));
  };
  EXPECT_EQ(refusal(5, 3), "the call has H = 5, W = 3, but the export needs H != 5");
  EXPECT_THAT(refusal(1, 3), HasSubstr("needs H >= 2"));
  EXPECT_THAT(refusal(101, 3), HasSubstr("needs H <= 100"));
  EXPECT_THAT(refusal(4, INT64_MIN), HasSubstr("W must not be negative"));
  EXPECT_THAT(refusal(4, INT64_MAX), HasSubstr("W is too large"));
  EXPECT_THAT(refusal(4, INT32_MAX), HasSubstr("too many tasks"));
  EXPECT_EQ(workspaceBytes(2, 8, 100), 2 * 6400 + 2 * 128 + 64);
  describe()->destroy(instance);
}

TEST_F(OpenModel, ItsHeaderAndNoteStateTheShapes) {
  std::string path = emit(halves());
  std::string header(mapFile(folder.pathOf("net.h")).view());
  EXPECT_THAT(header, HasSubstr("net_run(tcc_instance *instance, int64_t h, int64_t w, const"));
  EXPECT_THAT(header, HasSubstr("extent H (h): from 2 to 100, typically 4"));
  EXPECT_THAT(header, HasSubstr("output0: i64 (H - (H // 2))xW"));
  EXPECT_THAT(header, testing::Not(HasSubstr("_SIZE")));
  EXPECT_THAT(readModelNote(InputFile::open(path)).summary, HasSubstr(R"("sizes": ["H", "W"])"));
}

TEST_F(OpenModel, ABatchIsCheckedButMayBeEmpty) {
  Symbol batch = {"N", 2, 8, 16};
  Port port = {"x", DType::I64, {1}, true};
  ModelLibrary library = ModelLibrary::load(
      emit({{.inputs = {port},
             .extents = {{batch}, {{Claim::equal(floorMod(Extent(batch), 2), 0), "N is odd"}}}},
            {Plan()}}));
  Model model(library, nullptr);
  std::vector<int64_t> x(20);
  const void *input = x.data();
  for (int64_t count : {0, 2, 16})
    model.run({count}, &input, nullptr);
  for (auto [count, message] :
       {std::pair{1, "N >= 2"}, {18, "N <= 16"}, {3, "N = 3, but N is odd"}})
    EXPECT_THAT([&] { model.run({count}, &input, nullptr); },
                testing::ThrowsMessage<Error>(HasSubstr(message)));
}

} // namespace
} // namespace tcc
