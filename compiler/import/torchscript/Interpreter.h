#pragma once

#include "compiler/import/torchscript/Operators.h"

#include <unordered_map>

namespace tcc::torchscript {

/// Runs a model's saved code. Python values are computed, and tensor ops are added to the graph,
/// so branches are taken and loops are unrolled. After an error, `place` is where it arose.
class Interpreter {
public:
  Interpreter(Code &code, Heap &heap, Operators &operators, Place &place)
      : code(code), heap(heap), operators(operators), place(place) {}

  /// What the code calls `CONSTANTS.c0` and so on.
  void setConstants(std::vector<Value> values) { constants = std::move(values); }

  /// Runs `forward` with its hooks. The hooks of inner modules are plain calls in the saved code.
  Value callModel(Value model, std::vector<Value> inputs);
  Value callMethod(Value object, std::string_view method, Arguments arguments);

  /// The value of a default argument or of a class's constant.
  Value evaluateAlone(const Expression &expression, const SourceFile &file);
  /// The member of an enum that has the given value.
  Value findEnumMember(const Class &type, Value value);

  /// The attributes of modules that the code has assigned to, by their full names.
  std::set<std::string> assignedAttributes;

private:
  struct Frame {
    std::unordered_map<std::string_view, Value> variables;
    std::optional<Value> result;
  };
  class Descent;

  // Statements.cpp
  Value callFunction(const Function &function, Arguments arguments);
  void run(const Block &block, Frame &frame);
  void run(const Statement &statement, Frame &frame);
  void runIf(const Statement &statement, Frame &frame);
  void runLoop(const Statement &statement, Frame &frame);
  void runWith(const Statement &statement, Frame &frame);
  /// Runs a block that may or may not run, for the problems in it. It `isReachable` if that is up
  /// to the data, rather than to a value that we do not know.
  void explore(const Block &block, Frame &frame, bool isReachable);
  /// Makes all that `block` assigns unknown.
  void forget(const Block &block, Frame &frame);
  void forget(const Expression &target, Frame &frame);
  void assign(const Expression &target, Value value, Frame &frame);

  // DataFlow.cpp
  class Variables;
  /// These build a branch or a loop that the data steers, or note why they cannot.
  bool buildBranch(const Statement &statement, Value condition, Frame &frame);
  bool buildLoop(const Statement &statement, Value control, Frame &frame);
  bool buildSteered(const std::string &what, llvm::function_ref<void()> build);

  // Expressions.cpp
  Value evaluate(const Expression &expression, Frame &frame);
  std::vector<Value> evaluateAll(const std::vector<Expression> &expressions, Frame &frame);
  Value lookUp(std::string_view name, Frame &frame);
  Value lookUpGlobal(std::string_view name);
  Value getAttribute(Value object, std::string_view name);
  Value enumMember(const Class &type, std::string_view name);
  Value evaluateCall(const Expression &call, Frame &frame);
  /// The calls that take a type, or are otherwise no ordinary function.
  std::optional<Value> evaluateSpecialForm(const Expression &call, Frame &frame);
  Value callGlobal(std::string_view name, Arguments arguments);
  bool isInstance(Value value, const Expression &type);

  Code &code;
  Heap &heap;
  Operators &operators;
  Place &place;
  std::vector<Value> constants;
  std::map<std::pair<const Class *, std::string_view>, Value> enumMembers;
  int64_t depth = 0;
};

/// One step, and one level of the interpreter's own recursion.
class Interpreter::Descent {
public:
  explicit Descent(Interpreter &interpreter);
  Descent(const Descent &) = delete;
  ~Descent() { --depth; }

private:
  int64_t &depth;
};

} // namespace tcc::torchscript
