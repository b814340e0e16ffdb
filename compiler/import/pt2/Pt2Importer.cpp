#include "compiler/import/Importers.h"
#include "compiler/import/pt2/Program.h"
#include "runtime/io/Pt2Weights.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace tcc {
namespace {

void requireOneProgram(const ZipArchive &archive) {
  std::vector<std::string> programs;
  for (const std::string &entry : archive.names())
    if (llvm::StringRef name = entry; name.consume_front("models/") && name.consume_back(".json"))
      programs.push_back(quote(name));
  llvm::sort(programs);
  require(programs.size() <= 1,
          "the archive holds " + countedNoun(programs.size(), "program") + ", " +
              llvm::join(programs, ", ") +
              ", but tcc compiles one at a time; save each with torch.export.save");
}

} // namespace

void importPt2(const InputFile &file, GraphBuilder &g) {
  ZipArchive archive = ZipArchive(file).torchRoot();
  std::string graphEntry = findPt2Graph(archive);
  require(!graphEntry.empty(),
          "the archive holds no exported graph; save the model with torch.export.save");
  requireOneProgram(archive);
  Json program = Json::parse(archive.read(graphEntry).view());
  pt2::checkSchemaVersion(program);
  pt2::importProgram(program, readPt2Weights(archive), g);
}

} // namespace tcc
