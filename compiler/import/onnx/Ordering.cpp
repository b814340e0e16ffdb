#include "compiler/import/onnx/Ordering.h"

#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace tcc::onnx {
namespace {

/// The scopes are ['', 'outer', 'outer.inner', 'op']: the module is the last but one.
Name innermostModule(Name scopes) {
  size_t end = scopes.rfind("', '");
  size_t start = end == Name::npos || end == 0 ? Name::npos : scopes.rfind('\'', end - 1);
  return start == Name::npos ? Name() : scopes.substr(start + 1, end - start - 1);
}

std::unordered_set<Name> namesDefinedIn(const GraphProto &graph) {
  std::unordered_set<Name> names;
  for (const ValueInfoProto &input : graph.inputs)
    names.insert(input.name);
  for (const TensorProto &initializer : graph.initializers)
    names.insert(initializer.name);
  for (const SparseTensorProto &initializer : graph.sparseInitializers)
    names.insert(initializer.values.name);
  for (const NodeProto &node : graph.nodes)
    names.insert(node.outputs.begin(), node.outputs.end());
  return names;
}

std::unordered_map<Name, const NodeProto *> findProducers(const GraphProto &graph) {
  std::unordered_map<Name, const NodeProto *> producers;
  for (const NodeProto &node : graph.nodes)
    for (Name output : node.outputs)
      if (!output.empty() && !producers.emplace(output, &node).second)
        throw Error("layers " + quote(layerName(*producers[output])) + " and " +
                    quote(layerName(node)) + " both compute the tensor " + quote(output) +
                    "; give each result a name of its own");
  return producers;
}

/// A node's inputs, and the tensors that its subgraphs take from around them.
std::vector<Name> namesReadBy(const NodeProto &node) {
  std::vector<Name> names = node.inputs;
  for (const AttributeProto &attribute : node.attributes) {
    if (!attribute.graph)
      continue;
    std::unordered_set<Name> seen = namesDefinedIn(*attribute.graph);
    auto read = [&](Name name) {
      if (seen.insert(name).second)
        names.push_back(name);
    };
    for (const NodeProto &inner : attribute.graph->nodes)
      std::ranges::for_each(namesReadBy(inner), read);
    for (const ValueInfoProto &output : attribute.graph->outputs)
      read(output.name);
  }
  return names;
}

} // namespace

std::string layerName(const NodeProto &node) {
  std::string name(node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name);
  Name module = innermostModule(node.moduleScopes);
  return module.empty() ? name : std::string(module) + "/" + name;
}

NodeList orderNodes(const GraphProto &graph, const std::vector<ValueInfoProto> &results) {
  auto producers = findProducers(graph);
  std::unordered_map<const NodeProto *, NodeList> sources;
  auto producersOf = [&](const std::vector<Name> &names) {
    NodeList nodes;
    for (Name name : names)
      if (auto found = producers.find(name); found != producers.end())
        nodes.push_back(found->second);
    return nodes;
  };
  std::vector<Name> wanted;
  for (const ValueInfoProto &result : results)
    wanted.push_back(result.name);
  for (NodeList pending = producersOf(wanted); !pending.empty();) {
    const NodeProto *node = pending.back();
    pending.pop_back();
    if (auto [entry, isNew] = sources.try_emplace(node); isNew) {
      entry->second = producersOf(namesReadBy(*node));
      pending.insert(pending.end(), entry->second.begin(), entry->second.end());
    }
  }

  // Depth first, with a stack of our own, since a graph may be deeper than the thread's.
  NodeList order;
  std::unordered_map<const NodeProto *, bool> finished;
  for (const NodeProto &root : graph.nodes) {
    if (!sources.contains(&root) || !finished.emplace(&root, false).second)
      continue;
    for (NodeList path = {&root}; !path.empty();) {
      NodeList &waitingFor = sources[path.back()];
      if (waitingFor.empty()) {
        finished[path.back()] = true;
        order.push_back(path.back());
        path.pop_back();
        continue;
      }
      auto [source, isNew] = finished.emplace(waitingFor.back(), false);
      waitingFor.pop_back();
      if (isNew)
        path.push_back(source->first);
      else if (!source->second)
        throw Error("the graph has a cycle: layer " + quote(layerName(*source->first)) +
                    " depends on its own result through layer " + quote(layerName(*path.back())) +
                    "; export the model again");
    }
  }
  return order;
}

} // namespace tcc::onnx
