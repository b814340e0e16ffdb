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
    bool isComplete = tryToBuildGraph();
    operators.reportUncertainOps();
    // Otherwise an output layer that the run did not get to would be called missing.
    if (!isComplete)
      g.problems.reject();
  }

private:
  bool tryToBuildGraph() {
    try {
      buildGraph();
      return true;
    } catch (const OutputLayerReached &) {
      return true;
    } catch (const FileError &) {
      throw;
    } catch (const ProblemList &) {
      throw;
    } catch (const Error &error) {
      bool mayFollowFromOthers =
          operators.hasStrayed || dynamic_cast<const UnknownValueError *>(&error);
      if (g.problems.empty() || !mayFollowFromOthers)
        g.problems.note(place.layer, "", error.what() + describePlace(archive, place));
      return false;
    }
  }

  /// A trace stores a Python number as a tensor, and PyTorch still lets it widen no other operand.
  void promoteAsNumberIfScalar(Value constant) {
    if (!constant.isTensor())
      return;
    const std::optional<TensorEntry> &entry = constant.asTensor().saved;
    if (entry && entry->shape().empty() && entry->unsupported.empty() &&
        (entry->dtype == DType::F64 || entry->dtype == DType::I64))
      tensors.unwrap(constant).markAsNumber();
  }

  void buildGraph() {
    Value constants = saved.load("constants");
    interpreter.setConstants(constants.items());
    Value model = saved.load("data");
    const Function &forward = findForward(model);
    std::vector<std::string> layers = saved.declareWeights(model);
    for (Value constant : constants.items())
      promoteAsNumberIfScalar(constant);
    saved.restoreStates();
    std::vector<Value> inputs = addModelInputs(forward, saved.loadExamples(), tensors, interpreter);
    g.requireOutputLayers(layers);

    Value result = interpreter.callModel(model, inputs);
    warnOfState();
    if (g.problems.empty())
      g.setOutputs(tensors.flatten(result));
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

  void warnOfState() {
    tensors.noteChangedWeights();
    const std::set<std::string> &changed = interpreter.assignedAttributes;
    if (changed.empty())
      return;
    std::string more = changed.size() > 1 ? " and " + countedNoun(changed.size() - 1, "other") : "";
    g.warn("forward changes the model's attribute " + quote(*changed.begin()) + more +
           ", but every run of the compiled model starts from the saved values");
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
