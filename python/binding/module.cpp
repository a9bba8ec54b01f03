#include "binding.h"

NB_MODULE(_native, module) {
  // Dynamo keeps compiled graphs, and so our objects, until the process ends.
  nanobind::set_leak_warnings(false);
  module.attr("version") = EDGEFUSE_VERSION;

  edgefuse::python::bind_tensors(module);
  edgefuse::python::bind_ops(module);
  edgefuse::python::bind_memory(module);
  edgefuse::python::bind_functions(module);
}
