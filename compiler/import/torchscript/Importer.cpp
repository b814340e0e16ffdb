#include "compiler/import/Importers.h"

#include "compiler/import/torchscript/ModelInputs.h"
#include "compiler/import/torchscript/SavedValues.h"
#include "compiler/import/torchscript/Tensors.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

namespace tcc::torchscript {
namespace {

class Importer {
public:
  Importer(const ZipArchive &archive, GraphBuilder &g) : archive(archive), g(g) {}

  void run() {
    try {
      buildGraph();
    } catch (const OutputLayerReached &) {
      return;
    } catch (const FileError &) {
      throw;
    } catch (const OpError &error) {
      operators.reportUncertainOps();
      throw Error(error.what() + describePlace());
    } catch (const Error &error) {
      operators.reportUncertainOps();
      std::string layer = place.layer.empty() ? "" : "layer " + quote(place.layer) + ": ";
      throw Error(layer + error.what() + describePlace());
    }
  }

private:
  void buildGraph() {
    interpreter.setConstants(saved.load("constants").items());
    Value model = saved.load("data");
    const Function &forward = findForward(model);
    saved.declareWeights(model);
    saved.restoreStates();

    std::vector<Value> inputs;
    try {
      inputs = addModelInputs(forward, saved.loadExamples(), tensors, interpreter);
    } catch (const Error &) {
      surveyOps(model, forward);
      throw;
    }
    Value result = interpreter.callModel(model, inputs);
    warnOfState();
    g.setOutputs(tensors.flatten(result));
    operators.reportUncertainOps();
  }

  static const Function &findForward(Value model) {
    require(model.isInstance() && model.asInstance().isModule(), "data.pkl holds no module");
    const Class &type = *model.asInstance().type;
    if (const Function *forward = type.findMethod("forward"))
      return *forward;
    std::string others;
    for (const auto &method : type.methods)
      others += (others.empty() ? ", only " : ", ") + quote(method.first);
    throw Error("the module " + quote(type.name) + " has no forward method" + others +
                "; save a module whose forward calls the method to compile");
  }

  /// Finds as many of the model's ops as can be found without the shapes of its inputs.
  void surveyOps(Value model, const Function &forward) {
    try {
      interpreter.callModel(model, unknownInputs(forward, interpreter));
    } catch (const Error &) {
      place = {}; // The error to report is the one about the inputs.
    }
  }

  void warnOfState() {
    tensors.noteChangedWeights();
    const std::set<std::string> &changed = interpreter.assignedAttributes;
    if (changed.empty())
      return;
    std::string more = changed.size() > 1 ? " and " + countOf(changed.size() - 1, "other") : "";
    g.warn("forward changes the model's attribute " + quote(*changed.begin()) + more +
           ", but every run of the compiled model starts from the saved values");
  }

  std::string describePlace() const {
    return place.file ? "\n  at " + describeLine(archive, place) : "";
  }

  const ZipArchive &archive;
  GraphBuilder &g;
  Code code{archive};
  Heap heap;
  Place place;
  Tensors tensors{g, heap};
  Operators operators{tensors, archive, place};
  Interpreter interpreter{code, heap, operators, place};
  SavedValues saved{archive, code, tensors, interpreter};
};

} // namespace
} // namespace tcc::torchscript

void tcc::importTorchScript(const InputFile &file, GraphBuilder &g) {
  ZipArchive archive = ZipArchive(file).torchRoot();
  require(!archive.contains("model.json"),
          "this TorchScript file is from PyTorch 1.2 or older; load and save it with PyTorch 1.4");
  torchscript::Importer(archive, g).run();
}
