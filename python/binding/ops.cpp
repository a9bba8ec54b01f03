// The free functions that ATen's ops are translated to.

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/graph/nearby.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/random.h>

#include "binding.h"

namespace edgefuse::python {
namespace {

Size count_from(nb::handle size) { return dims_from(nb::make_tuple(size))[0]; }

void bind_pointwise(nb::module_& module) {
  const std::pair<const char*, Tensor (*)(const Tensor&)> unary[] = {
      {"abs", abs},     {"acos", acos},       {"ceil", ceil},
      {"cos", cos},     {"erf", erf},         {"exp", exp},
      {"expm1", expm1}, {"floor", floor},     {"log", log},
      {"log1p", log1p}, {"relu", relu},       {"round", round},
      {"rsqrt", rsqrt}, {"sigmoid", sigmoid}, {"sin", sin},
      {"sqrt", sqrt},   {"tanh", tanh},       {"root_or_zero", detail::root_or_zero}};
  for (const auto& [name, op] : unary) module.def(name, op);

  const std::pair<const char*, Tensor (*)(const Operand&, const Operand&)> binary[] = {
      {"atan2", atan2},     {"eq", eq},           {"ne", ne},
      {"maximum", maximum}, {"minimum", minimum}, {"remainder", remainder}};
  for (const auto& [name, op] : binary)
    module.def(name, [op = op](nb::handle a, nb::handle b) {
      return op(operand_from(a), operand_from(b));
    });
  module.def("where", [](const Tensor& condition, nb::handle a, nb::handle b) {
    return where(condition, operand_from(a), operand_from(b));
  });
  module.def("leaky_relu", leaky_relu).def("elu", elu);
}

void bind_makers(nb::module_& module) {
  module.def("full", [](nb::handle shape, nb::handle value, DType dtype, Device device) {
    const Operand fill = operand_from(value);
    return fill.is_number ? detail::filled(dims_from(shape), fill.number, {dtype, device})
                          : detail::expanded(fill.tensor.to(dtype), dims_from(shape));
  });
  module.def("arange",
             [](nb::handle count, Device device) { return arange(count_from(count), device); });
  module.def("randperm",
             [](nb::handle count, Device device) { return randperm(count_from(count), device); });
  module.def("randint_like", [](const Tensor& x, int64_t low, nb::handle high) {
    return randint_like(x, low, operand_from(high));
  });
  module.def("rand_like", rand_like).def("randn_like", randn_like).def("dropout", dropout);
}

void bind_indexing(nb::module_& module) {
  nb::class_<Relation>(module, "Relation")
      .def("__init__", [](Relation* self, const Tensor& index, nb::handle segments,
                          const std::string& subject) {
        new (self) Relation(index, count_from(segments), subject);
      });
  module
      .def("gather", [](const Tensor& x, const Relation& relation) { return gather(x, relation); })
      .def("gather",
           [](const Tensor& x, int64_t dim, const Tensor& index) { return gather(x, dim, index); })
      .def("degree", [](const Relation& relation, DType dtype) { return degree(relation, dtype); })
      .def("segment_sum", segment_sum)
      .def("segment_max", segment_max)
      .def("segment_min", segment_min)
      .def("mask_to_index", mask_to_index)
      .def("argsort", argsort)
      .def("searchsorted", searchsorted)
      .def("cumsum", cumsum)
      .def("cat", cat);
}

std::vector<Tensor> neighbors(const Tensor& points, double cutoff,
                              const std::optional<Tensor>& batch, nb::handle graphs,
                              const std::optional<Tensor>& cell, bool loop, int64_t most,
                              int64_t capacity) {
  const NeighborList list =
      neighbor_list(points, cutoff,
                    {.batch = batch ? Membership(*batch, count_from(graphs)) : Membership(),
                     .loop = loop,
                     .max_num_neighbors = most,
                     .cell = cell.value_or(Tensor()),
                     .capacity = capacity});
  return {list.graph.edge_index(), list.shifts};
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_pointwise(module);
  bind_makers(module);
  bind_indexing(module);
  module.def("softmax", softmax)
      .def("log_softmax", log_softmax)
      .def("logsumexp", logsumexp)
      .def("matmul", matmul)
      .def("require", require)
      .def("neighbors", neighbors, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace edgefuse::python
