#include "compiler/import/Importers.h"
#include "compiler/import/pt2/Program.h"
#include "runtime/io/Pt2Weights.h"

namespace tcc {

void importPt2(const InputFile &file, GraphBuilder &g) {
  ZipArchive archive = ZipArchive(file).torchRoot();
  std::string graphEntry = findPt2Graph(archive);
  require(!graphEntry.empty(),
          "the archive holds no exported graph; save the model with torch.export.save");
  Json program = Json::parse(archive.read(graphEntry).view());
  pt2::importProgram(program, readPt2Weights(archive), g);
}

} // namespace tcc
