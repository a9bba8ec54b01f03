// Data crosses both ways with no copy: by address from PyTorch, and by DLPack to it.

#include <nanobind/ndarray.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/memory/outside_allocator.h>

#include "binding.h"

namespace edgefuse::python {
namespace {

constexpr const char* kUnusedCapsule = "dltensor";

/// Begins as DLPack's DLManagedTensor.
struct Exported {
  nb::dlpack::dltensor view;
  void* context = nullptr;
  void (*release)(Exported*) = [](Exported* self) { delete self; };

  std::shared_ptr<detail::Storage> storage;
  std::vector<int64_t> shape, strides;
};

nb::object to_dlpack(const Tensor& tensor) {
  using Code = nb::dlpack::dtype_code;
  const DType dtype = tensor.dtype();
  Code code = is_floating(dtype) ? Code::Float : is_integer(dtype) ? Code::Int : Code::Bool;
  if (dtype == DType::BFloat16) code = Code::Bfloat;
  const detail::TensorImpl& impl = tensor.impl();
  auto exported = std::make_unique<Exported>();
  exported->storage = impl.storage;
  exported->shape.assign(impl.shape.begin(), impl.shape.end());
  exported->strides.assign(impl.strides.begin(), impl.strides.end());
  exported->view = {
      .data = detail::address(tensor),
      .device = {tensor.device().is_cuda() ? nb::device::cuda::value : nb::device::cpu::value,
                 tensor.device().index()},
      .ndim = static_cast<int32_t>(tensor.dim()),
      .dtype = {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1},
      .shape = exported->shape.data(),
      .strides = exported->strides.data()};
  // Whoever takes the data renames the capsule, and then releases it.
  return nb::steal(PyCapsule_New(exported.release(), kUnusedCapsule, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, kUnusedCapsule) != 0)
      delete static_cast<Exported*>(PyCapsule_GetPointer(capsule, kUnusedCapsule));
  }));
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds addresses as integers.
void* pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

// The functions are kept for good, since memory may be freed until the process ends.
void allocate_with(Device device, nb::callable allocate, nb::callable release) {
  set_allocator(device,
                [allocate = allocate.release(), release = release.release()](int64_t bytes) {
                  const nb::gil_scoped_acquire gil;
                  return std::shared_ptr<void>(pointer(nb::cast<uintptr_t>(allocate(bytes))),
                                               [release](void* data) {
                                                 if (!nb::is_alive()) return;
                                                 const nb::gil_scoped_acquire later_gil;
                                                 const nb::error_scope pending_error;
                                                 try {
                                                   release(reinterpret_cast<uintptr_t>(data));
                                                 } catch (nb::python_error& error) {
                                                   error.discard_as_unraisable(release);
                                                 }
                                               });
                });
}

}  // namespace

void bind_memory(nb::module_& module) {
  module.def("borrow", [](uintptr_t address, const std::vector<int64_t>& shape,
                          const std::vector<int64_t>& strides, DType dtype, Device device,
                          bool seldom_changes) {
    return from_blob(pointer(address), shape, {dtype, device},
                     {.strides = strides, .seldom_changes = seldom_changes});
  });
  module.def("to_dlpack", to_dlpack).def("allocate_with", allocate_with);
}

}  // namespace edgefuse::python
