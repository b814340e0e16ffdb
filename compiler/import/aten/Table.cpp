#include "compiler/import/aten/Table.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/aten/Complex.h"
#include "compiler/import/aten/Families.h"
#include "compiler/import/aten/ScriptFamilies.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::ArrayRef;
using llvm::StringRef;

namespace tcc::aten {
namespace {

void collectTensors(ArrayRef<Object> objects, std::vector<Tensor> &tensors) {
  for (const Object &object : objects) {
    if (object.isTensor())
      tensors.push_back(object.asTensor());
    else if (object.isList())
      collectTensors(object.asList(), tensors);
  }
}

/// Empty for row-major.
Shape orderOfResult(ResultOrder rule, const Sizes &shape, ArrayRef<Tensor> arguments) {
  for (const Tensor &argument : arguments) {
    const OpenLayout &layout = argument.layout();
    if (rule == ResultOrder::LikeArguments && argument.sizes() == shape &&
        !llvm::is_contained(layout.strides, 0))
      return layout.order();
    if (rule == ResultOrder::LikeImage && argument.rank() == shape.size() &&
        looksChannelsLast(argument))
      return channelsLastOrder(shape.size());
  }
  return {};
}

/// Gives what a handler returned the types and strides that PyTorch would.
Object settle(const Call &call, const Object &result, ResultOrder rule,
              ArrayRef<Tensor> arguments) {
  if (result.isList()) {
    Object::List list;
    for (const Object &element : result.asList())
      list.push_back(settle(call, element, rule, arguments));
    return list;
  }
  if (result.isValue()) {
    DType dtype = dtypeOf(result.asValue());
    const Tensor *model = llvm::find_if(
        arguments, [&](const Tensor &argument) { return computeType(argument.dtype()) == dtype; });
    return settle(call,
                  call.result(result.asValue(), model == arguments.end() ? dtype : model->dtype()),
                  rule, arguments);
  }
  if (result.isTensor() && llvm::none_of(arguments, [&](const Tensor &argument) {
        return argument.sharesElementsWith(result.asTensor());
      }))
    result.asTensor().setOrder(orderOfResult(rule, result.asTensor().sizes(), arguments));
  if (result.isTensor() && call.g.step && !call.g.step->recordsGradients &&
      !result.asTensor().isNumber())
    return result.asTensor().detached();
  return result;
}

Object copyOf(const Call &call, const Object &view) {
  if (!view.isList())
    return call.result(view.asTensor().read(), view.asTensor().dtype());
  Object::List copies;
  for (const Object &element : view.asList())
    copies.push_back(copyOf(call, element));
  return copies;
}

Tensor assign(const Tensor &target, const Tensor &result) {
  if (result.sharesElementsWith(target))
    target.become(result);
  else
    target.write(result.read());
  return target;
}

std::string describe(const Arguments &arguments) {
  llvm::SmallVector<std::string> parts;
  for (const Object &argument : arguments.positional)
    parts.push_back(argument.kind());
  for (const auto &[name, argument] : arguments.named)
    parts.push_back(printable(name) + ": " + argument.kind());
  return "(" + llvm::join(parts, ", ") + ")";
}

} // namespace

const Table &Table::get() {
  static const Table table = [] {
    Table all;
    addActivationOps(all);
    addArithmeticOps(all);
    addComplexOps(all);
    addConversionOps(all);
    addConvolutionOps(all);
    addCreationOps(all);
    addDetectionOps(all);
    addFakeQuantizationOps(all);
    addFourierOps(all);
    addFunctionOps(all);
    addIndexingOps(all);
    addLinearOps(all);
    addLossOps(all);
    addNormOps(all);
    addPoolOps(all);
    addQueryOps(all);
    addRandomOps(all);
    addRearrangingOps(all);
    addRecurrentOps(all);
    addReductionOps(all);
    addResizeOps(all);
    addScriptOnlyOps(all);
    addSequenceOps(all);
    addSortingOps(all);
    addTransformerOps(all);
    addViewOps(all);
    return all;
  }();
  return table;
}

void Table::startFamily(StringRef title, ResultOrder resultOrder) {
  family = title;
  order = resultOrder;
}

void Table::add(StringRef signature, const Handler &handler) { addTo(ops, signature, handler); }
void Table::addComplex(StringRef signature, const Handler &handler) {
  addTo(complexOps, signature, handler);
}

void Table::addTo(Overloads &overloads, StringRef signature, const Handler &handler) {
  auto [names, parameters] = signature.split('(');
  for (StringRef name : llvm::split(names, '|'))
    overloads[name].push_back({Signature((name + "(" + parameters).str()), handler, order, family});
}

std::pair<ArrayRef<Table::Overload>, Table::Form> Table::find(StringRef op) const {
  std::string name = op.str();
  Form form = Form::Plain;
  if (!ops.contains(op)) {
    form = op.ends_with("_copy") ? Form::Copying : Form::InPlace;
    if (op.consume_front("__i"))
      name = "__" + op.str();
    else if (op.consume_back("_copy") || op.consume_back("_"))
      name = op;
  }
  auto found = ops.find(name);
  if (found == ops.end())
    return {{}, form};
  return {found->second, form};
}

bool Table::contains(StringRef op) const { return !find(op).first.empty(); }

Object Table::call(GraphBuilder &g, StringRef op, const Arguments &arguments) const {
  if (!arguments.named.empty() && arguments.named.back().first == "out") {
    Arguments rest = arguments;
    rest.named.pop_back();
    const Tensor &out = arguments.named.back().second.asTensor();
    Tensor result = call(g, op, rest).asTensor();
    if (out.sizes() == result.sizes())
      out.write(result.read());
    else
      out.become(Tensor(g, g.narrow(result.read(), out.dtype())));
    return out;
  }

  auto [overloads, form] = find(op);
  require(!overloads.empty(), "the op " + quote(op) + " is not supported");
  if (hasComplex(arguments)) {
    auto own = complexOps.find(op);
    if (own == complexOps.end())
      return callOnParts(g, op, arguments);
    overloads = own->second;
  }
  for (const Overload &overload : overloads) {
    std::optional<std::vector<Object>> bound = overload.signature.bind(arguments);
    if (!bound)
      continue;
    Call call(g, overload.signature, std::move(*bound));
    std::vector<Tensor> tensors;
    collectTensors(call.all(), tensors);
    Object result = settle(call, overload.handler(call), overload.order, tensors);
    if (form == Form::InPlace)
      return assign(call.self(), result.asTensor());
    return form == Form::Copying ? copyOf(call, result) : result;
  }
  throw Error("this op is not supported with the arguments " + describe(arguments));
}

std::map<std::string, std::vector<std::string>> Table::opsByFamily() const {
  std::map<std::string, std::vector<std::string>> families;
  for (const auto &[name, overloads] : ops)
    families[overloads.front().family].push_back(name.str());
  for (auto &[title, names] : families)
    llvm::sort(names);
  return families;
}

} // namespace tcc::aten
