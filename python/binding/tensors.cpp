// Tensors and sizes, with their methods and operators.

#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/primitives/primitives.h>

#include "binding.h"

namespace edgefuse::python {
namespace {

using nb::literals::operator""_a;
using Binary = Tensor (*)(const Operand&, const Operand&);

nb::object to_python(const Size& size) {
  return size.varies() ? nb::cast(size) : nb::cast(size.fixed());
}

// Memory is planned for each count at its most, which would not cover a difference of two.
Size growing(const Size& size) {
  std::vector<int64_t> counts;
  for (const detail::Domain& domain : size.domains())
    counts.resize(std::max<size_t>(counts.size(), domain.number + 1), 1);
  const int64_t least = size.at(counts);
  for (int64_t& count : counts) {
    count = 2;
    if (size.at(counts) < least) fail("a size is the difference of two counts that vary");
    count = 1;
  }
  return size;
}

Tensor reshape(const Tensor& x, nb::handle sizes) {
  detail::Dims shape = dims_from(sizes);
  if (const auto open = std::ranges::find(shape, Size(-1)); open != shape.end()) {
    *open = 1;
    const Size count = detail::dims_of(x).numel(), others = shape.numel();
    const std::optional<Size> rest = count.divided_by(others);
    *open = rest ? *rest : Size(count.fixed() / std::max<int64_t>(others.fixed(), 1));
  }
  return detail::reshaped(x, shape);
}

void bind_sizes(nb::module_& module) {
  const auto add = [](const Size& a, nb::handle b) { return to_python(a + size_from(b)); };
  const auto multiply = [](const Size& a, nb::handle b) { return to_python(a * size_from(b)); };
  nb::class_<Size>(module, "Size")
      .def("__add__", add)
      .def("__radd__", add)
      .def("__mul__", multiply)
      .def("__rmul__", multiply)
      .def("__sub__", [](const Size& a, nb::handle b) { return to_python(a - size_from(b)); })
      .def("__rsub__", [](const Size& a, nb::handle b) { return to_python(size_from(b) - a); })
      .def("__eq__", [](const Size& a, nb::handle b) { return a == size_from(b); })
      .def("__hash__", [](const Size& size) { return std::hash<std::string>()(size.name()); })
      .def("__index__", &Size::fixed)
      .def("__repr__", &Size::name);
}

void bind_operators(nb::class_<Tensor>& tensor) {
  const auto bind = [&](const std::string& name, Binary op) {
    tensor.def(("__" + name + "__").c_str(),
               [op](const Tensor& a, nb::handle b) { return op(a, operand_from(b)); });
    tensor.def(("__r" + name + "__").c_str(),
               [op](const Tensor& a, nb::handle b) { return op(operand_from(b), a); });
  };
  bind("add", edgefuse::operator+);
  bind("sub", edgefuse::operator-);
  bind("mul", edgefuse::operator*);
  bind("truediv", edgefuse::operator/);
  bind("pow", pow);
  bind("lt", edgefuse::operator<);
  bind("le", edgefuse::operator<=);
  bind("gt", edgefuse::operator>);
  bind("ge", edgefuse::operator>=);
  tensor.def("__neg__", [](const Tensor& x) { return -x; })
      .def("__invert__", [](const Tensor& x) { return !x; })
      .def("__and__", [](const Tensor& a, const Tensor& b) { return a & b; })
      .def("__or__", [](const Tensor& a, const Tensor& b) { return a | b; });
}

void bind_reductions(nb::class_<Tensor>& tensor) {
  const auto bind = [&](const char* name, Tensor (Tensor::*op)(int64_t, bool) const) {
    tensor.def(name, op, "dim"_a, "keepdim"_a = false);
  };
  bind("sum", &Tensor::sum);
  bind("max", &Tensor::max);
  bind("min", &Tensor::min);
  bind("argmax", &Tensor::argmax);
  bind("argmin", &Tensor::argmin);
  tensor.def("total", [](const Tensor& x) { return x.sum(); });
}

}  // namespace

Size size_from(nb::handle value) {
  if (nb::isinstance<Size>(value)) return nb::cast<Size>(value);
  if (!nb::isinstance<nb::int_>(value))
    fail("a size is computed from a number that may be negative");
  return nb::cast<int64_t>(value);
}

detail::Dims dims_from(nb::handle sizes) {
  detail::Dims dims;
  for (const nb::handle size : sizes) dims.push_back(growing(size_from(size)));
  return dims;
}

Operand operand_from(nb::handle value) {
  if (nb::isinstance<Tensor>(value)) return nb::cast<Tensor>(value);
  if (nb::isinstance<Size>(value)) return detail::row_count(nb::cast<Size>(value));
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (!nb::isinstance<nb::int_>(value)) return nb::cast<double>(value);
  const auto whole = nb::cast<int64_t>(value);
  if (std::abs(static_cast<double>(whole)) >= 0x1p53)
    fail("the integer {} has more than 53 bits", whole);
  return whole;
}

void bind_tensors(nb::module_& module) {
  nb::enum_<DType>(module, "DType")
      .value("bool", DType::Bool)
      .value("int32", DType::Int32)
      .value("int64", DType::Int64)
      .value("float16", DType::Float16)
      .value("bfloat16", DType::BFloat16)
      .value("float32", DType::Float32)
      .value("float64", DType::Float64);
  nb::class_<Device>(module, "Device")
      .def_static("cpu", &Device::cpu)
      .def_static("cuda", [](int index) { return Device::cuda(index); });
  bind_sizes(module);

  nb::class_<Tensor> tensor(module, "Tensor");
  tensor
      .def_prop_ro("shape",
                   [](const Tensor& x) {
                     nb::list shape;
                     for (const Size& size : detail::dims_of(x)) shape.append(to_python(size));
                     return shape;
                   })
      .def_prop_ro("ndim", &Tensor::dim)
      .def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("requires_grad", &Tensor::requires_grad)
      .def("set_requires_grad", [](const Tensor& x) { return x.set_requires_grad(); })
      .def("to", [](const Tensor& x, DType dtype) { return x.to(dtype); })
      .def("detach", [](const Tensor& x) { return x.detach(); })
      .def("clone", &Tensor::clone)
      .def("assign",
           [](const Tensor& x, const Tensor& value) {
             const NoGrad no_grad;
             x.assign(value);
           })
      .def("reshape", reshape)
      .def("expand",
           [](const Tensor& x, nb::handle shape) { return detail::expanded(x, dims_from(shape)); })
      .def("flatten", [](const Tensor& x) { return x.flatten(); })
      .def("unsqueeze", [](const Tensor& x, int64_t dim) { return x.unsqueeze(dim); })
      .def("squeeze", [](const Tensor& x, int64_t dim) { return x.squeeze(dim); })
      .def("transpose",
           [](const Tensor& x, int64_t a, int64_t b) { return a == b ? x : x.transpose(a, b); })
      .def("permute",
           [](const Tensor& x, const std::vector<int64_t>& order) { return x.permute(order); })
      .def("slice", [](const Tensor& x, int64_t dim, int64_t begin,
                       int64_t end) { return x.slice(dim, begin, end); })
      .def("rows", &Tensor::rows);
  bind_operators(tensor);
  bind_reductions(tensor);
}

}  // namespace edgefuse::python
