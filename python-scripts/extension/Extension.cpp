#include "python-scripts/extension/Extension.h"

#include "runtime/support/Failure.h"

extern "C" {
#include "runtime/core/linux/Affinity.h"
}

namespace tcc::python {
namespace {

void setError(tcc_status status, const char *message) {
  Object errors(PyImport_ImportModule("tcc.errors"));
  Object error(errors ? PyObject_CallMethod(errors.get(), "error_for", "iy", status, message)
                      : nullptr);
  if (error)
    PyErr_SetObject(reinterpret_cast<PyObject *>(Py_TYPE(error.get())), error.get());
}

template <Object (*function)(PyObject *)>
PyObject *guarded(PyObject *, PyObject *arguments) {
  try {
    return function(arguments).release();
  } catch (const Raised &) {
    return nullptr;
  } catch (const Failure &failure) {
    setError(failure.status, failure.what());
  } catch (const Error &error) {
    setError(TCC_ERROR_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc &) {
    PyErr_NoMemory();
  } catch (const std::exception &error) {
    setError(TCC_ERROR_INTERNAL, error.what());
  }
  return nullptr;
}

Object version(PyObject *) { return own(PyUnicode_FromString(TCC_VERSION)); }

Object allowedCpus(PyObject *) {
  TccCpuSet cpus;
  tccAllowedCpus(&cpus);
  return own(PyBytes_FromStringAndSize(reinterpret_cast<const char *>(&cpus), sizeof cpus));
}

PyMethodDef functions[] = {
    {"version", guarded<version>, METH_NOARGS, "() -> the version of tcc"},
    {"model_summary", guarded<modelSummary>, METH_VARARGS,
     "(path) -> the JSON that a compiled model carries"},
    {"open_model", guarded<openModel>, METH_VARARGS,
     "(path, threads, seed, max_iterations, numpy.empty, NumPy's type for each tcc_dtype)\n"
     "-> (model, name, cpu, threads, inputs, outputs, extents, entries), with\n"
     "(name, dtype, shape, batched, sizes) ports and (name, min, typical, max) extents"},
    {"open_entry", guarded<openEntry>, METH_VARARGS,
     "(model, name) -> the same for another entry point, on the model's instances"},
    {"open_session", guarded<openSession>, METH_VARARGS,
     "(model) -> the same on one new instance, which keeps its state, and gets a session's"},
    {"reset_session", guarded<resetSession>, METH_VARARGS, "(model): restores the initial state"},
    {"run_model", guarded<runModel>, METH_VARARGS,
     "(model, tuple of inputs[, tuple of outputs]) -> the output, or a tuple of them.\n"
     "None unless all are dense, aligned arrays of exactly the right types and shapes."},
    {"output_shapes", guarded<outputShapes>, METH_VARARGS,
     "(model, tuple of inputs as for run_model) -> the shape of each output"},
    {"lend_instance", guarded<lendInstance>, METH_VARARGS,
     "(model, function) -> function(address of the descriptor, address of an idle instance)"},
    {"image_layout", guarded<imageLayout>, METH_VARARGS,
     "(the extents of a sample...) -> (height, width, channels, channels last), or None"},
    {"list_images", guarded<listImages>, METH_VARARGS,
     "(folder) -> the sorted paths of the files in and below it that are named as images"},
    {"prepare_image", guarded<prepareImage>, METH_VARARGS,
     "(name, file's bytes, f32 array to fill, (height, width, channels, channels last),\n"
     " (height, width, stretch) to resize to, (height, width) to crop, bicubic, means, stds).\n"
     "A height of -1 or an empty f32 array means the default, and a height of 0 no such step."},
    {"make_capsule", guarded<makeCapsule>, METH_VARARGS,
     "(address of a managed tensor, whether it is versioned, whether it is a copy)\n"
     "-> a DLPack capsule that owns it"},
    {"open_capsule", guarded<openCapsule>, METH_VARARGS,
     "(DLPack capsule) -> (address of its managed tensor, whether that is versioned,\n"
     " whether writing to it changes the producer's array)"},
    {"mark_capsule_used", guarded<markCapsuleUsed>, METH_VARARGS,
     "(DLPack capsule): the caller now owns its managed tensor"},
    {"allowed_cpus", guarded<allowedCpus>, METH_NOARGS,
     "() -> the CPUs that tcc's threads may run on, as the bytes of a cpu_set_t"},
    {}};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_tcc", "What ctypes would do slowly or unsafely.",
                          0, functions};

} // namespace
} // namespace tcc::python

// NOLINTNEXTLINE(bugprone-reserved-identifier): Python chooses the name.
PyMODINIT_FUNC PyInit__tcc() { return PyModuleDef_Init(&tcc::python::definition); }
