#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/autograd/undo_writes.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/span.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {
namespace {

void check_mutable(std::string_view op, const Tensor& tensor) {
  const detail::TensorImpl& impl = tensor.impl();
  if (!impl.storage) return;
  if (impl.storage->read_only)
    fail("{}: what a Graph or Relation keeps is read-only, as are mapped features", op);
  for (size_t dim = 0; dim < impl.strides.size(); ++dim) {
    if (impl.strides[dim] == 0 && impl.shape[dim] > 1 && tensor.numel() > 0) {
      fail("{}: the elements of an expanded view share memory; clone() it first", op);
    }
  }
}

// The learnable tensor that `tensor` is, or is a view of; else an undefined one.
Tensor learnable_owner(const Tensor& tensor) {
  if (!tensor.requires_grad()) return {};
  const std::vector<Tensor> leaves = detail::tape_leaves(tensor);
  const auto owner = std::ranges::find(leaves, tensor.impl().storage,
                                       [](const Tensor& leaf) { return leaf.impl().storage; });
  return owner != leaves.end() ? *owner : Tensor();
}

// A parameter may be updated from its own value, or set to another's: no gradient is expected.
void check_no_gradient_is_lost(const Tensor& target, const Tensor& value) {
  if (!grad_enabled()) return;
  const Tensor parameter = learnable_owner(target);
  if (target.requires_grad() && !parameter.defined()) {
    fail(
        "assign: the target has a history, so gradients would go on reaching the values that it "
        "replaces. Compute a new tensor with where() or cat()");
  }
  if (!value.requires_grad()) return;
  const auto expects_none = [&](const Tensor& leaf) {
    return detail::same_handle(leaf, parameter) || detail::same_handle(leaf, value);
  };
  if (parameter.defined() && std::ranges::all_of(detail::leaves_of(value), expects_none)) return;
  fail(
      "assign: the value needs a gradient, which cannot pass through an assignment. To keep the "
      "gradient, compute a new tensor with where() or cat(); to do without, assign its detach()");
}

}  // namespace

detail::TensorImpl& Tensor::impl() const {
  if (!impl_) fail("this tensor is undefined: it was never given a value");
  return *impl_;
}

const Shape& Tensor::shape() const {
  const detail::TensorImpl& own = impl();
  if (own.shape.size() != own.type.shape.size()) own.type.shape.fixed();  // Starts the trace again.
  return own.shape;
}
int64_t Tensor::dim() const { return std::ssize(impl().type.shape); }
int64_t Tensor::size(int64_t dim) const {
  return impl().type.shape[detail::resolve_dim("size", dim, this->dim())].fixed();
}
int64_t Tensor::numel() const { return edgefuse::numel(shape()); }
DType Tensor::dtype() const { return impl().type.dtype; }
Device Tensor::device() const { return impl().type.device; }

Tensor Tensor::contiguous() const { return detail::is_contiguous(*this) ? *this : clone(); }

void Tensor::assign(const Tensor& value) const&& {
  check_mutable("assign", *this);
  const bool is_only_handle = impl_.use_count() == 1;
  if (is_only_handle && impl().storage.use_count() <= 1) {
    fail(
        "assign: the target is a temporary copy, so the write would be lost. rows() and to() copy; "
        "slice() and select() give views, which eager code can write to. To replace some rows, "
        "assign the result of where() to the whole tensor");
  }
  assign(value);
}

void Tensor::assign(const Tensor& value) const& {
  check_mutable("assign", *this);
  if (value.device() != device()) {
    fail("assign: the target is on {} and the value on {}; move one with to()", to_string(device()),
         to_string(value.device()));
  }
  const detail::Dims& dims = detail::dims_of(*this);
  if (detail::broadcast_shapes("assign", dims, detail::dims_of(value)) != dims) {
    fail("assign: the shape {} does not fit in {}", to_string(value.shape()), to_string(shape()));
  }
  check_no_gradient_is_lost(*this, value);
  const NoGrad no_grad;
  if (auto* tracer = detail::active_tracer()) {
    tracer->assign(*this, detail::expanded(value.to(dtype()), dims));
    return;
  }
  detail::Span span;
  if (detail::profiling()) {
    span.begin({.kind = EventKind::Op,
                .name = "assign",
                .shapes = to_string(shape()),
                .bytes = 2 * numel() * size_of(dtype())});
  }
  detail::UndoWrites::before_write(*this);
  const bool may_overlap = value.impl().storage == impl().storage;
  detail::copy_into(*this, may_overlap ? value.clone() : value);
  impl().storage->note_write();
}

void Tensor::read(void* destination, int64_t count, DType dtype) const {
  detail::refuse_while_tracing("reading a tensor's value",
                               "return the tensor, and read it after the call");
  if (count != numel()) fail("item: needs one element, not the shape {}", to_string(shape()));
  const NoGrad no_grad;
  // Converting on the host saves the GPU a launch.
  const bool converts = dtype != this->dtype();
  const Tensor source = (converts ? to(Device::cpu()).to(dtype) : *this).contiguous();
  detail::backend(source.device())
      .download(destination, detail::address(source), count * size_of(dtype));
}

void* Tensor::raw_data(DType dtype, Access access) const {
  detail::refuse_while_tracing("taking a tensor's data pointer", "use ops, or do it outside");
  if (dtype != this->dtype()) {
    fail("data: the tensor holds {}, not {}", to_string(this->dtype()), to_string(dtype));
  }
  if (!detail::is_contiguous(*this)) fail("data: the tensor is a strided view; call contiguous()");
  void* data = detail::address(*this);
  if (access == Access::Read) return data;
  check_mutable(access == Access::Share ? "mutable_data" : "data_to_fill", *this);
  impl().storage->note_write();
  if (access == Access::Share) impl().storage->exposed = true;
  return data;
}

}  // namespace edgefuse
