#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <memory>

namespace tcc::python {

/// Thrown when a Python exception has been set.
struct Raised {};

struct Release {
  void operator()(PyObject *object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, Release>;

/// Passes on the result of a Python function, unless that is null or zero for a failure.
template <typename T>
T checked(T result) {
  if (!result)
    throw Raised();
  return result;
}

inline Object own(PyObject *newReference) { return Object(checked(newReference)); }

template <typename Item>
Object tupleOf(size_t size, const Item &item) {
  Object tuple = own(PyTuple_New(size));
  for (size_t i = 0; i < size; ++i)
    PyTuple_SetItem(tuple.get(), i, item(i).release());
  return tuple;
}

/// Keeps an object's memory in place.
struct Buffer {
  Buffer() = default;
  Buffer(const Buffer &) = delete;
  ~Buffer() { PyBuffer_Release(&view); }

  Py_buffer view = {};
};

/// Lets other Python threads run while it lives.
class WithoutGil {
public:
  WithoutGil() : state(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil &) = delete;
  ~WithoutGil() { PyEval_RestoreThread(state); }

private:
  PyThreadState *state;
};

// The module's functions, which take a tuple of arguments. Extension.cpp describes them.
Object modelSummary(PyObject *arguments);
Object openModel(PyObject *arguments);
Object openEntry(PyObject *arguments);
Object openSession(PyObject *arguments);
Object resetSession(PyObject *arguments);
Object runModel(PyObject *arguments);
Object outputShapes(PyObject *arguments);
Object lendInstance(PyObject *arguments);
Object imageLayout(PyObject *arguments);
Object listImages(PyObject *arguments);
Object prepareImage(PyObject *arguments);
Object makeCapsule(PyObject *arguments);
Object openCapsule(PyObject *arguments);
Object markCapsuleUsed(PyObject *arguments);

} // namespace tcc::python
