#include "python-scripts/extension/Extension.h"
#include "runtime/model/Model.h"
#include "runtime/model/ModelNote.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cstring>
#include <list>

namespace tcc::python {
namespace {

constexpr const char *capsuleName = "tcc.model";

/// The buffer protocol's letters for each DType, whose size is checked apart. A bf16 is its bits.
constexpr const char *formats[] = {"?", "B", "b", "h", "il", "lq", "e", "H", "f", "d"};

Object shapeTuple(const Extents &shape) {
  return tupleOf(shape.size(), [&](size_t i) { return own(PyLong_FromLongLong(shape[i])); });
}

Object describePort(const tcc_port &port, std::span<const tcc_dimension> dimensions) {
  const bool isFixed = std::ranges::all_of(dimensions, &tcc_dimension::is_fixed);
  Object sizes = tupleOf(isFixed ? 0 : dimensions.size(), [&](size_t i) {
    return own(dimensions[i].is_fixed ? PyLong_FromLongLong(port.shape[i])
                                      : PyUnicode_FromString(dimensions[i].formula));
  });
  return own(Py_BuildValue("yiOiO", port.name, int(port.dtype), shapeTuple(shapeOf(port)).get(),
                           int(port.batched), sizes.get()));
}

bool holds(const Py_buffer &view, DType dtype) {
  const char *format = view.format + (view.format[0] && std::strchr("@=<", view.format[0]));
  return format[0] && !format[1] && std::strchr(formats[int(dtype)], format[0]) &&
         view.itemsize == elementSize(dtype) && uintptr_t(view.buf) % view.itemsize == 0;
}

/// The arrays of one call, inputs first.
class Arrays {
public:
  explicit Arrays(size_t count) : buffers(count) { addresses.reserve(count); }

  /// Returns whether there is a dense array of the right type for each port.
  bool add(PyObject *tuple, std::span<const tcc_port> ports, int access) {
    if (PyTuple_Size(tuple) != std::ssize(ports))
      return false;
    for (const tcc_port &port : ports) {
      PyObject *array = PyTuple_GetItem(tuple, &port - ports.data());
      Py_buffer &view = buffers[addresses.size()].view;
      if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | access) != 0) {
        PyErr_Clear();
        return false;
      }
      addresses.push_back(view.buf);
      if (!holds(view, dtypeOf(port)))
        return false;
    }
    return true;
  }

  std::span<const Py_ssize_t> shape(size_t index) const {
    return {buffers[index].view.shape, size_t(buffers[index].view.ndim)};
  }

  std::vector<Extents> shapes() const {
    std::vector<Extents> all;
    for (size_t i = 0; i < addresses.size(); ++i)
      all.emplace_back(shape(i).begin(), shape(i).end());
    return all;
  }

  /// Whether those from `first` on have these shapes.
  bool have(const std::vector<Extents> &wanted, size_t first) const {
    return std::ranges::all_of(wanted, [&](const Extents &one) {
      return std::ranges::equal(one, shape(first + (&one - wanted.data())));
    });
  }

  void *const *data() const { return addresses.data(); }

private:
  std::vector<Buffer> buffers;
  std::vector<void *> addresses;
};

/// A loaded model and its instances. The GIL guards the members.
struct Instances {
  using Instance = std::unique_ptr<tcc_instance, void (*)(tcc_instance *)>;

  Instance create() const {
    tcc_instance *created = nullptr;
    if (tcc_status status = library.descriptor->create(&options, &created))
      throw Failure(status, printable(library.descriptor->last_error(nullptr)));
    return {created, library.descriptor->destroy};
  }

  ModelLibrary library;
  tcc_instance_options options;
  /// A session has one instance, whose state lasts. Otherwise each thread that is calling has its
  /// own, and each call starts from the initial state.
  bool isSession = false;
  std::list<Instance> idle;
};

/// Calls one entry point of a model.
class Caller {
public:
  Caller(std::shared_ptr<Instances> instances, ModelCalls calls, PyObject *empty, PyObject *dtypes)
      : instances(std::move(instances)), calls(calls), empty(Py_NewRef(empty)),
        dtypes(Py_NewRef(dtypes)) {}

  std::unique_ptr<Caller> entry(const std::string &name) const {
    return std::make_unique<Caller>(instances, calls.entry(name), empty.get(), dtypes.get());
  }

  /// A session of a session starts with a copy of its state.
  std::unique_ptr<Caller> session() {
    auto own = std::make_shared<Instances>(Instances{instances->library, instances->options, true});
    own->idle.push_back(own->create());
    if (instances->isSession)
      calls.copyState(own->idle.front().get(), Loan(*this).instance);
    return std::make_unique<Caller>(own, calls, empty.get(), dtypes.get());
  }

  void reset() { calls.reset(Loan(*this).instance); }

  Object describe(PyObject *self) {
    Object inputPorts = tupleOf(
        inputs.size(), [&](size_t i) { return describePort(inputs[i], calls.inputDimensions(i)); });
    Object outputPorts = tupleOf(outputs.size(), [&](size_t i) {
      return describePort(outputs[i], calls.outputDimensions(i));
    });
    Object extents = tupleOf(calls.extents().size(), [&](size_t i) {
      const tcc_extent &extent = calls.extents()[i];
      return own(Py_BuildValue("snnn", extent.name, Py_ssize_t(extent.min),
                               Py_ssize_t(extent.typical), Py_ssize_t(extent.max)));
    });
    const std::vector<ModelCalls> all = calls.entries();
    Object entries = tupleOf(all.size(), [&](size_t i) {
      return own(PyUnicode_FromString(all[i].entryName().c_str()));
    });
    return own(Py_BuildValue("OssiOOOO", self, calls.info().name, calls.info().cpu,
                             calls.descriptor->threads(Loan(*this).instance), inputPorts.get(),
                             outputPorts.get(), extents.get(), entries.get()));
  }

  Object outputShapes(PyObject *inputTuple) {
    Arrays arrays(inputs.size());
    if (!arrays.add(inputTuple, inputs, PyBUF_SIMPLE))
      return own(Py_NewRef(Py_None));
    const CallShapes call = calls.shapesFor(arrays.shapes(), Loan(*this).instance);
    return tupleOf(outputs.size(), [&](size_t i) { return shapeTuple(call.outputs[i]); });
  }

  Object run(PyObject *inputTuple, PyObject *outputTuple) {
    Arrays arrays(inputs.size() + outputs.size());
    if (!arrays.add(inputTuple, inputs, PyBUF_SIMPLE))
      return own(Py_NewRef(Py_None));
    const std::shared_ptr<const CallShapes> call = shapesFor(arrays);
    if (!call)
      return own(Py_NewRef(Py_None));
    if (holdsOutputs && outputTuple)
      throw Error("the size of an output depends on the data, so the model must make the arrays");
    if (holdsOutputs)
      return asResult(runAndCopy(*call, arrays));
    Object results = outputTuple ? own(Py_NewRef(outputTuple)) : newOutputs(*call);
    if (!arrays.add(results.get(), outputs, PyBUF_WRITABLE) ||
        !arrays.have(call->outputs, inputs.size()))
      return own(Py_NewRef(Py_None));

    const Loan loan(*this);
    {
      WithoutGil released;
      calls.run(loan.instance, call->extents, arrays.data(), arrays.data() + inputs.size());
    }
    return asResult(std::move(results));
  }

  Object lend(PyObject *borrower) {
    const Loan loan(*this);
    return own(PyObject_CallFunction(borrower, "nn", Py_ssize_t(calls.descriptor),
                                     Py_ssize_t(loan.instance)));
  }

private:
  /// Outside a session, an instance is off the list while it runs, so a forked child never finds a
  /// busy one there.
  struct Loan {
    explicit Loan(Caller &caller) : idle(caller.instances->idle) {
      if (idle.empty())
        idle.push_back(caller.instances->create());
      instance = idle.front().get();
      if (caller.instances->isSession)
        return;
      caller.calls.reset(instance);
      taken.splice(taken.begin(), idle, idle.begin());
    }
    ~Loan() { idle.splice(idle.begin(), taken); }

    std::list<Instances::Instance> &idle, taken;
    tcc_instance *instance;
  };

  /// Null for wrong shapes, unless the model is open: Python has advice of its own for the others.
  std::shared_ptr<const CallShapes> shapesFor(const Arrays &arrays) {
    if (lastCall && !calls.shapesFollowState() && arrays.have(lastCall->inputs, 0))
      return lastCall;
    try {
      return lastCall = std::make_shared<CallShapes>(
                 calls.shapesFor(arrays.shapes(), Loan(*this).instance));
    } catch (const Error &) {
      if (calls.isOpen())
        throw;
      return nullptr;
    }
  }

  Object asResult(Object tuple) const {
    return outputs.size() == 1 ? own(Py_NewRef(PyTuple_GetItem(tuple.get(), 0))) : std::move(tuple);
  }

  Object runAndCopy(CallShapes call, Arrays &arrays) {
    std::vector<Tensor> given;
    std::vector<void *> places;
    for (size_t i = 0; i < outputs.size(); ++i)
      places.push_back(given.emplace_back(calls.newOutput(i, call)).data());
    const Loan loan(*this);
    {
      WithoutGil released;
      calls.run(loan.instance, call.extents, arrays.data(), places.data());
    }
    auto held = [&](size_t i) { return static_cast<const tcc_result *>(places[i]); };
    for (size_t i = 0; i < outputs.size(); ++i)
      if (calls.isHeld(i))
        call.outputs[i].assign(held(i)->shape, held(i)->shape + held(i)->rank);
    Object results = newOutputs(call);
    if (!arrays.add(results.get(), outputs, PyBUF_WRITABLE))
      throw Error("NumPy made an array that cannot be filled");
    for (size_t i = 0; i < outputs.size(); ++i)
      std::copy_n(static_cast<const char *>(calls.isHeld(i) ? held(i)->data : places[i]),
                  calls.isHeld(i) ? held(i)->bytes : given[i].byteSize(),
                  static_cast<char *>(arrays.data()[inputs.size() + i]));
    return results;
  }

  Object newOutputs(const CallShapes &call) const {
    return tupleOf(outputs.size(), [&](size_t i) {
      PyObject *dtype = checked(PyTuple_GetItem(dtypes.get(), outputs[i].dtype));
      PyObject *array = PyObject_CallFunctionObjArgs(empty.get(), shapeTuple(call.outputs[i]).get(),
                                                     dtype, nullptr);
      if (!array && calls.isOpen() && PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Clear();
        calls.rejectAsTooLarge(outputs[i], call);
      }
      return own(array);
    });
  }

  std::shared_ptr<Instances> instances;
  ModelCalls calls;
  Object empty, dtypes;
  std::span<const tcc_port> inputs = calls.inputs(), outputs = calls.outputs();
  bool holdsOutputs = std::ranges::any_of(
      outputs, [&](const tcc_port &port) { return calls.isHeld(&port - outputs.data()); });
  /// Most calls have the shapes of the one before. Shared, since a call releases the GIL.
  std::shared_ptr<const CallShapes> lastCall;
};

Caller *callerOf(PyObject *capsule) {
  return static_cast<Caller *>(PyCapsule_GetPointer(capsule, capsuleName));
}

Object describeNew(std::unique_ptr<Caller> caller) {
  Object capsule =
      own(PyCapsule_New(caller.get(), capsuleName, [](PyObject *self) { delete callerOf(self); }));
  return caller.release()->describe(capsule.get());
}

} // namespace

Object modelSummary(PyObject *arguments) {
  const char *path;
  checked(PyArg_ParseTuple(arguments, "y", &path));
  return own(PyBytes_FromString(readModelNote(InputFile::open(path)).summary.c_str()));
}

Object openModel(PyObject *arguments) {
  const char *path;
  int threads;
  unsigned long long seed;
  long long maxIterations;
  PyObject *empty, *dtypes;
  checked(PyArg_ParseTuple(arguments, "yiKLOO!", &path, &threads, &seed, &maxIterations, &empty,
                           &PyTuple_Type, &dtypes));
  auto instances = std::make_shared<Instances>(Instances{ModelLibrary::load(path),
                                                         {.size = sizeof(tcc_instance_options),
                                                          .threads = threads,
                                                          .seed = seed,
                                                          .max_iterations = maxIterations}});
  inFile(path, [&] { instances->idle.push_back(instances->create()); });
  return describeNew(std::make_unique<Caller>(instances, ModelCalls(*instances->library.descriptor),
                                              empty, dtypes));
}

Object openEntry(PyObject *arguments) {
  PyObject *capsule;
  const char *name;
  checked(PyArg_ParseTuple(arguments, "Oy", &capsule, &name));
  return describeNew(checked(callerOf(capsule))->entry(name));
}

Object openSession(PyObject *arguments) {
  PyObject *capsule;
  checked(PyArg_ParseTuple(arguments, "O", &capsule));
  return describeNew(checked(callerOf(capsule))->session());
}

Object resetSession(PyObject *arguments) {
  PyObject *capsule;
  checked(PyArg_ParseTuple(arguments, "O", &capsule));
  checked(callerOf(capsule))->reset();
  return own(Py_NewRef(Py_None));
}

Object runModel(PyObject *arguments) {
  PyObject *capsule, *inputs, *outputs = nullptr;
  checked(PyArg_ParseTuple(arguments, "OO!|O!", &capsule, &PyTuple_Type, &inputs, &PyTuple_Type,
                           &outputs));
  return checked(callerOf(capsule))->run(inputs, outputs);
}

Object outputShapes(PyObject *arguments) {
  PyObject *capsule, *inputs;
  checked(PyArg_ParseTuple(arguments, "OO!", &capsule, &PyTuple_Type, &inputs));
  return checked(callerOf(capsule))->outputShapes(inputs);
}

Object lendInstance(PyObject *arguments) {
  PyObject *capsule, *borrower;
  checked(PyArg_ParseTuple(arguments, "OO", &capsule, &borrower));
  return checked(callerOf(capsule))->lend(borrower);
}

} // namespace tcc::python
