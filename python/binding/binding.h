#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <edgefuse/core/ops.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::python {

namespace nb = nanobind;

/// In Python, a size is an int unless it varies.
Size size_from(nb::handle value);
detail::Dims dims_from(nb::handle sizes);
/// A tensor, a size or a number.
Operand operand_from(nb::handle value);

void bind_tensors(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_functions(nb::module_& module);

}  // namespace edgefuse::python
