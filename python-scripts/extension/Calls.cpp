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

Object shapeTuple(const tcc_port &port, int64_t batch) {
  return tupleOf(port.rank, [&](size_t i) {
    return own(PyLong_FromLongLong(port.shape[i] * (i == 0 && port.batched ? batch : 1)));
  });
}

Object describePorts(std::span<const tcc_port> ports) {
  return tupleOf(ports.size(), [&](size_t i) {
    return own(Py_BuildValue("yiOi", ports[i].name, int(ports[i].dtype),
                             shapeTuple(ports[i], 1).get(), int(ports[i].batched)));
  });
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

  /// Returns whether the array suits the port, and the batch of the arrays before it.
  bool add(PyObject *array, const tcc_port &port, int access) {
    Py_buffer &view = buffers[addresses.size()].view;
    if (PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | access) != 0) {
      PyErr_Clear();
      return false;
    }
    addresses.push_back(view.buf);
    if (!holds(view, dtypeOf(port)) || view.ndim != port.rank)
      return false;
    if (!port.batched)
      return std::equal(view.shape, view.shape + view.ndim, port.shape);
    if (!knownBatch)
      knownBatch = view.shape[0] / std::max<int64_t>(port.shape[0], 1);
    return view.shape[0] == port.shape[0] * batch() &&
           std::equal(view.shape + 1, view.shape + view.ndim, port.shape + 1);
  }

  bool addAll(PyObject *tuple, std::span<const tcc_port> ports, int access) {
    bool fit = PyTuple_Size(tuple) == std::ssize(ports);
    for (size_t i = 0; fit && i < ports.size(); ++i)
      fit = add(PyTuple_GetItem(tuple, i), ports[i], access);
    return fit;
  }

  int64_t batch() const { return knownBatch.value_or(1); }
  void *const *data() const { return addresses.data(); }

private:
  std::vector<Buffer> buffers;
  std::vector<void *> addresses;
  std::optional<int64_t> knownBatch;
};

/// A model with an instance for each thread that is calling it. The GIL guards its members.
class Caller {
public:
  Caller(const std::string &path, int32_t threads, PyObject *empty, PyObject *dtypes)
      : library(ModelLibrary::load(path)), options{sizeof options, threads},
        empty(Py_NewRef(empty)), dtypes(Py_NewRef(dtypes)) {
    inFile(path, [&] { idle.push_back(newInstance()); });
    const tcc_model_info &info = *library.descriptor->info;
    inputs = {info.inputs, size_t(info.input_count)};
    outputs = {info.outputs, size_t(info.output_count)};
    firstThreads = library.descriptor->threads(idle.front().get());
  }

  Object describe(PyObject *self) const {
    const tcc_model_info &info = *library.descriptor->info;
    return own(Py_BuildValue("OssiOO", self, info.name, info.cpu, firstThreads,
                             describePorts(inputs).get(), describePorts(outputs).get()));
  }

  Object run(PyObject *inputTuple, PyObject *outputTuple) {
    Arrays arrays(inputs.size() + outputs.size());
    if (!arrays.addAll(inputTuple, inputs, PyBUF_SIMPLE))
      return own(Py_NewRef(Py_None));
    Object results = outputTuple ? own(Py_NewRef(outputTuple)) : newOutputs(arrays.batch());
    if (!arrays.addAll(results.get(), outputs, PyBUF_WRITABLE))
      return own(Py_NewRef(Py_None));

    const Loan loan(*this);
    {
      WithoutGil released;
      check(library.descriptor->run(loan.instance(), arrays.batch(), arrays.data(),
                                    arrays.data() + inputs.size()),
            loan.instance());
    }
    if (outputs.size() == 1)
      return own(Py_NewRef(PyTuple_GetItem(results.get(), 0)));
    return results;
  }

  Object lend(PyObject *borrower) {
    const Loan loan(*this);
    return own(PyObject_CallFunction(borrower, "nn", Py_ssize_t(library.descriptor),
                                     Py_ssize_t(loan.instance())));
  }

private:
  using Instance = std::unique_ptr<tcc_instance, void (*)(tcc_instance *)>;

  /// An instance is off the list while it runs, so a forked child never finds a busy one there.
  struct Loan {
    explicit Loan(Caller &caller) : idle(caller.idle) {
      if (idle.empty())
        taken.push_back(caller.newInstance());
      else
        taken.splice(taken.begin(), idle, idle.begin());
    }
    ~Loan() { idle.splice(idle.begin(), taken); }

    tcc_instance *instance() const { return taken.front().get(); }

    std::list<Instance> &idle;
    std::list<Instance> taken;
  };

  void check(tcc_status status, const tcc_instance *instance) const {
    if (status != TCC_OK)
      throw Failure(status, printable(library.descriptor->last_error(instance)));
  }

  Instance newInstance() const {
    tcc_instance *created = nullptr;
    check(library.descriptor->create(&options, &created), nullptr);
    return {created, library.descriptor->destroy};
  }

  Object newOutputs(int64_t batch) const {
    return tupleOf(outputs.size(), [&](size_t i) {
      PyObject *dtype = checked(PyTuple_GetItem(dtypes.get(), outputs[i].dtype));
      return own(PyObject_CallFunctionObjArgs(empty.get(), shapeTuple(outputs[i], batch).get(),
                                              dtype, nullptr));
    });
  }

  ModelLibrary library;
  tcc_instance_options options;
  Object empty, dtypes;
  std::list<Instance> idle;
  std::span<const tcc_port> inputs, outputs;
  int32_t firstThreads;
};

Caller *callerOf(PyObject *capsule) {
  return static_cast<Caller *>(PyCapsule_GetPointer(capsule, capsuleName));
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
  PyObject *empty, *dtypes;
  checked(PyArg_ParseTuple(arguments, "yiOO!", &path, &threads, &empty, &PyTuple_Type, &dtypes));
  auto caller = std::make_unique<Caller>(path, threads, empty, dtypes);
  Object capsule =
      own(PyCapsule_New(caller.get(), capsuleName, [](PyObject *self) { delete callerOf(self); }));
  return caller.release()->describe(capsule.get());
}

Object runModel(PyObject *arguments) {
  PyObject *capsule, *inputs, *outputs = nullptr;
  checked(PyArg_ParseTuple(arguments, "OO!|O!", &capsule, &PyTuple_Type, &inputs, &PyTuple_Type,
                           &outputs));
  return checked(callerOf(capsule))->run(inputs, outputs);
}

Object lendInstance(PyObject *arguments) {
  PyObject *capsule, *borrower;
  checked(PyArg_ParseTuple(arguments, "OO", &capsule, &borrower));
  return checked(callerOf(capsule))->lend(borrower);
}

} // namespace tcc::python
