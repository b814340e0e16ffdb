#include "python-scripts/extension/Extension.h"

#include <dlpack/dlpack.h>

namespace tcc::python {
namespace {

constexpr const char *unusedName = "dltensor", *usedName = "used_dltensor";

void deleteUnlessUsed(PyObject *capsule) {
  if (!PyCapsule_IsValid(capsule, unusedName))
    return;
  auto *managed = static_cast<DLManagedTensor *>(PyCapsule_GetPointer(capsule, unusedName));
  managed->deleter(managed);
}

PyObject *only(PyObject *arguments) { return checked(PyTuple_GetItem(arguments, 0)); }

} // namespace

Object makeCapsule(PyObject *arguments) {
  void *managed = checked(PyLong_AsVoidPtr(only(arguments)));
  return own(PyCapsule_New(managed, unusedName, deleteUnlessUsed));
}

Object capsuleAddress(PyObject *arguments) {
  return own(PyLong_FromVoidPtr(checked(PyCapsule_GetPointer(only(arguments), unusedName))));
}

Object markCapsuleUsed(PyObject *arguments) {
  checked(PyCapsule_SetName(only(arguments), usedName) == 0);
  return own(Py_NewRef(Py_None));
}

} // namespace tcc::python
