#include "runtime/io/Pickle.h"
#include "test/unit/Expect.h"

using namespace tcc;
using namespace std::string_view_literals;

namespace {

std::string read(std::string_view bytes) {
  return describe(pickle::Document(Bytes::copyOf(bytes)).root());
}

TEST(Pickle, ReadsTheTextProtocol) {
  EXPECT_EQ(read("(I01\nI-7\nL12L\nF2.5\nS'a\\x41\\\\'\np0\nV\xe9\\u20ac\ng0\nNl."),
            "[True, -7, 12, 2.5, 'aA\\', 'é€', 'aA\\', None]");
}

TEST(Pickle, ReadsIntegersOfAnyLength) {
  EXPECT_EQ(read("\x8a\0."sv), "0");
  EXPECT_EQ(read("\x8a\2\0\x80."sv), "-32768");
  EXPECT_EQ(read("\x8a\x09\xfe\xff\xff\xff\xff\xff\xff\xff\xff."), "-2");
  EXPECT_EQ(read("\x8a\x09\0\0\0\0\0\0\0\x80\0."sv), "<an integer of over 64 bits>");
}

TEST(Pickle, ReadsAnOrderedDictFromPython2) {
  EXPECT_EQ(read("ccollections\nOrderedDict\n]](U\1aK\1ea\x85R."), "{'a': 1}");
}

TEST(Pickle, RecordsACallWithoutMakingIt) {
  const pickle::Document document(Bytes::copyOf("cm\nf\n(K\1tR}U\1xK\2sb.rest"));
  ASSERT_TRUE(document.root().isObject("m.f"));
  EXPECT_EQ(describe(*document.root().arguments), "(1)");
  EXPECT_EQ(document.root().state->find("x")->asInt(), 2);
  EXPECT_EQ(document.byteSize(), 19);
}

TEST(Pickle, DescribesACycleBriefly) { EXPECT_LT(read("]2a.").size(), 300); }

TEST(Pickle, NamesWhatIsWrong) {
  EXPECT_ERROR(read("X\xff\xff\xff\xff"), "truncated");
  EXPECT_ERROR(read("cno newline"), "truncated");
  EXPECT_ERROR(read("N(a."), "the stack is empty");
  EXPECT_ERROR(read("Nt."), "a mark is missing");
  EXPECT_ERROR(read("h\1."), "memo entry 1 does not exist");
  EXPECT_ERROR(read("Nr\xff\xff\xff\x7f."), "out of range");
  EXPECT_ERROR(read("NNa."), "items are added to None");
  EXPECT_ERROR(read("}(Nu."), "a key has no value");
  EXPECT_ERROR(read("\x80\6N."), "protocol 6");
  EXPECT_ERROR(read("\xff"), "opcode 255");
}

} // namespace
