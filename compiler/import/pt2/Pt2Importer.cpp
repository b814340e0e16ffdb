#include "compiler/import/Importers.h"
#include "compiler/import/pt2/Program.h"
#include "runtime/io/Pt2Weights.h"

namespace tcc {

void importPt2(const InputFile &file, GraphBuilder &g) {
  ZipArchive archive = ZipArchive(file).torchRoot();
  const std::string &name = g.options.program;
  std::string graphEntry = name.empty() ? findPt2Graph(archive) : pt2GraphOf(name);
  require(!graphEntry.empty(),
          "the archive holds no exported graph; save the model with torch.export.save");
  Json program = Json::parse(archive.read(graphEntry).view());
  pt2::checkSchemaVersion(program);
  pt2::importProgram(program,
                     name.empty() ? readPt2Weights(archive) : readPt2Weights(archive, name), g);
}

} // namespace tcc
