#include "runtime/support/InputFile.h"
#include "runtime/support/Json.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/TemporaryFolder.h"
#include "runtime/support/Text.h"
#include "test/unit/Expect.h"

#include <cmath>
#include <csignal>
#include <filesystem>
#include <sys/resource.h>
#include <sys/stat.h>

using namespace tcc;
namespace fs = std::filesystem;

namespace {

TEST(Text, KeepsNamesAsText) {
  EXPECT_EQ(printable("é\x1b[2J\n\xff\xc0\x80\xe2\x80\xa8"),
            "é\\x1b[2J\\x0a\\xff\\xc0\\x80\\u2028");
  EXPECT_EQ(jsonString("é\"\\\n\xff"), "\"é\\\"\\\\\\u000a\\ufffd\"");
  EXPECT_FALSE(isUtf8("\xed\xa0\x80"));
  EXPECT_EQ(quote(std::string(1000, 'a')).size(), 205);
}

TEST(Json, ReadsWhatPythonWrites) {
  const Json json =
      Json::parse(R"({"b": [9223372036854775807, 0.1, -Infinity, NaN, 1e3], "a": "\u00e9\u0000"})");
  EXPECT_EQ(json.asObject()[0].first, "b");
  const Json::Array &numbers = json["b"].asArray();
  EXPECT_EQ(numbers[0].asInt(), INT64_MAX);
  EXPECT_EQ(numbers[1].asNumber(), 0.1);
  EXPECT_EQ(numbers[2].asNumber(), -INFINITY);
  EXPECT_TRUE(std::isnan(numbers[3].asNumber()));
  EXPECT_EQ(numbers[4].asNumber(), 1000);
  EXPECT_EQ(json["a"].asString(), std::string("é") + '\0');
}

TEST(Json, NamesWhatIsWrong) {
  EXPECT_ERROR(Json::parse(std::string(100'000, '[')), "nested more than 200 deep");
  EXPECT_ERROR(Json::parse("[1,"), "truncated or damaged at byte 3");
  EXPECT_ERROR(Json::parse("9223372036854775808").asInt(), "in place of an integer");
  EXPECT_ERROR(Json::parse("{}")["x"], "lacks the member 'x'");
}

TEST(InputFile, FollowsNoPathOutOfItsFolder) {
  EXPECT_EQ(pathBeside("a/index.json", "b/../c"), "a/c");
  for (const char *outside : {"../c", "/c", "b/../../c", ""})
    EXPECT_ERROR(pathBeside("a/index.json", outside), "outside its folder");
}

class Output : public testing::Test {
protected:
  void SetUp() override { writeFile(path, "old"); }

  std::string content() const { return std::string(mapFile(path).view()); }
  ptrdiff_t fileCount() const {
    return std::distance(fs::directory_iterator(folder.pathOf("")), {});
  }

  TemporaryFolder folder;
  std::string path = folder.pathOf("file");
};

TEST_F(Output, AppearsOnlyWhenCommitted) {
  OutputFile file(path);
  file.write("....");
  file.overwrite(1, "a");
  file.write(std::string(1 << 20, '.'));
  file.overwrite(2, "b");
  EXPECT_EQ(content(), "old");
  file.commit();
  EXPECT_EQ(content().substr(0, 5), ".ab..");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Output, LeavesTheOldFileWhenKilled) {
  auto dieWhileWriting = [&] {
    OutputFile file(path);
    file.write(std::string(1 << 20, '.'));
    raise(SIGKILL);
  };
  EXPECT_EXIT(dieWhileWriting(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(content(), "old");
}

TEST_F(Output, ReplacesNoFileIfOneOfAGroupDoesNotFit) {
  rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {10, before.rlim_max};
  {
    OutputFile first(path), second(path + "2");
    first.write("new");
    second.write("more than ten bytes");
    setrlimit(RLIMIT_FSIZE, &small);
    EXPECT_ERROR(OutputFile::commitTogether({&first, &second}), "file size limit");
    setrlimit(RLIMIT_FSIZE, &before);
  }
  EXPECT_EQ(content(), "old");
  EXPECT_EQ(fileCount(), 1);
}

TEST_F(Output, KeepsLinksAndPermissions) {
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("file", path + ".link");
  writeFile(path + ".link", "new");
  EXPECT_EQ(content(), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Output, NamesWhyItCannotBeWritten) {
  ASSERT_EQ(mkfifo((path + ".pipe").c_str(), 0600), 0);
  EXPECT_ERROR(writeFile(path + ".pipe", ""), "a pipe or a device");
  EXPECT_ERROR(InputFile::open(path + ".pipe"), "a pipe or a device");
  EXPECT_ERROR(writeFile(folder.pathOf(""), ""), "it is a folder");
  EXPECT_ERROR(writeFile(folder.pathOf("no/file"), ""), "does not exist");
  EXPECT_ERROR(OutputFile(path).checkRoomFor(UINT64_MAX), "no space left");
}

} // namespace
