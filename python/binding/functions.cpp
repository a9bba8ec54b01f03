// Compiles a Python function of our tensors, and runs it and its backward pass.

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/export/export_job.h>
#include <edgefuse/compile/trace/row_domains.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/tape.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/random.h>

#include "binding.h"

namespace edgefuse::python {
namespace {

using Tensors = std::vector<Tensor>;
using OptionalTensors = std::vector<std::optional<Tensor>>;

/// What we keep for each thread. PyTorch may call on any, so each call brings it along.
struct Setting {
  Device device;
  uintptr_t stream = 0;
  Precision precision = Precision::Fp32;
  int threads = 1;
};

/// A check of the data has failed, and not the compiler.
struct BadValue : std::runtime_error {
  using runtime_error::runtime_error;
};

PyObject* trace_again = nullptr;

// Other Python threads go on meanwhile.
template <class Work>
auto run_in(const Setting& setting, std::mutex& mutex, const Work& work) {
  const nb::gil_scoped_release unlocked;
  const std::scoped_lock lock(mutex);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds addresses as integers.
  const StreamGuard stream(setting.device, reinterpret_cast<void*>(setting.stream));
  set_precision(setting.precision);
  set_num_threads(setting.threads);
  const uint64_t faults = detail::faults_thrown();
  try {
    // It is PyTorch that waits for the GPU, so a bad index would otherwise never be reported.
    detail::backend(setting.device).poll();
    return work();
  } catch (const Error& error) {
    if (detail::faults_thrown() != faults) throw BadValue(error.what());
    throw;
  }
}

/// It takes the interpreter's lock for each call.
detail::Body traced_body(nb::handle body) {
  return [body](const std::vector<detail::Argument>& placeholders) {
    const nb::gil_scoped_acquire gil;
    Tensors tensors;
    for (const detail::Argument& placeholder : placeholders)
      tensors.push_back(std::get<Tensor>(placeholder));
    try {
      return nb::cast<Tensors>(body(tensors));
    } catch (const nb::python_error& error) {
      if (error.matches(trace_again)) throw detail::TraceAgain();
      throw;
    }
  };
}

using Names = std::vector<std::string>;

void export_program(nb::handle body, const Tensors& inputs, const Names& input_names,
                    const Tensors& outputs, const Names& output_names, const Tensors& weights,
                    const Names& weight_names, const CompileOptions& options,
                    const std::string& path) {
  detail::ExportJob job{traced_body(body),
                        {inputs.begin(), inputs.end()},
                        input_names,
                        output_names,
                        outputs,
                        {},
                        options};
  for (size_t i = 0; i < weights.size(); ++i) job.weights.push_back({weight_names[i], weights[i]});
  set_precision(Precision::Fp32);
  detail::export_to(job, path);
}

struct Function {
  Tensors call(nb::handle body, const Tensors& arguments, const Setting& setting,
               std::optional<uint64_t> seed) {
    return run_in(setting, mutex, [&] {
      if (seed) manual_seed(*seed);
      return dispatcher.call(traced_body(body), {arguments.begin(), arguments.end()});
    });
  }

  explicit Function(const CompileOptions& options) : dispatcher(options) {}

  detail::Dispatcher dispatcher;
  std::mutex mutex;
};

/// The backward pass of one call. Unlike backward(), it can run more than once.
class Backward {
 public:
  Backward(Function& function, const Tensors& inputs, const Tensors& results)
      : mutex_(function.mutex), inputs_(inputs.size()) {
    for (const Tensor& result : results) {
      if (result.impl().producer) node_ = result.impl().producer;
      outputs_.push_back(result.impl().producer ? result.impl().producer_output : -1);
    }
    if (!node_) return;
    std::unordered_map<const void*, size_t> places;
    for (size_t i = 0; i < inputs.size(); ++i) places[inputs[i].impl().storage.get()] = i;
    for (const auto& edge : node_->edges)
      leaves_.push_back(places.at(edge.leaf.impl().storage.get()));
    for (const auto& [storage, version] : node_->watched_versions) {
      if (const auto place = places.find(storage.get()); place != places.end()) {
        inputs_read.push_back(place->second);
        places.erase(place);
      }
    }
  }

  /// From the gradients by the results to those by the inputs.
  OptionalTensors run(const OptionalTensors& by_results, const Setting& setting) const {
    Tensors seeds(node_->outputs);
    for (size_t i = 0; i < by_results.size(); ++i) {
      if (by_results[i] && outputs_[i] >= 0) seeds[outputs_[i]] = by_results[i].value_or(Tensor());
    }
    const Tensors gradients = run_in(setting, mutex_, [&] {
      const NoGrad no_grad;
      return node_->backward(node_, seeds, std::vector(leaves_.size(), true));
    });
    OptionalTensors by_inputs(inputs_);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i].defined()) by_inputs[leaves_[i]] = gradients[i];
    }
    return by_inputs;
  }

  std::vector<size_t> inputs_read;  ///< They must keep their values until it has run.

 private:
  std::mutex& mutex_;
  size_t inputs_;
  std::shared_ptr<detail::TapeNode> node_;
  std::vector<int> outputs_;
  std::vector<size_t> leaves_;
};

// Unlike grad(), it tells which inputs have no gradient at all.
OptionalTensors gradients(const Tensor& output, const Tensors& inputs, bool create_graph) {
  const Tensors leaves = detail::leaves_of(output);
  const Tensors all = grad(output, inputs, {.create_graph = create_graph});
  OptionalTensors found(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::ranges::any_of(
            leaves, [&](const Tensor& leaf) { return detail::same_handle(leaf, inputs[i]); }))
      found[i] = all[i];
  }
  return found;
}

void bind_options(nb::module_& module) {
  nb::enum_<Precision>(module, "Precision")
      .value("fp32", Precision::Fp32)
      .value("tf32", Precision::Tf32)
      .value("bf16", Precision::Bf16);
  nb::class_<Setting>(module, "Setting").def(nb::init<Device, uintptr_t, Precision, int>());
  nb::class_<CompileOptions>(module, "Options")
      .def("__init__",
           [](CompileOptions* self, const std::string& mode, bool sparse_features, bool replays) {
             new (self) CompileOptions{
                 .mode = mode_named(mode),
                 .sparse_features = sparse_features ? SparseFeatures::Auto : SparseFeatures::Off,
                 .backend = replays ? CompileBackend::Replay : CompileBackend::Generated};
           })
      .def_rw("named_sizes", &CompileOptions::named_sizes)
      .def_rw("opt_level", &CompileOptions::opt_level)
      .def_rw("prune", &CompileOptions::prune)
      .def_rw("dump", &CompileOptions::dump);
}

}  // namespace

void bind_functions(nb::module_& module) {
  const nb::exception<Error> error(module, "Error", PyExc_RuntimeError);
  // PyTorch raises either for a bad index.
  const nb::exception<BadValue> bad_value(
      module, "BadValue",
      nb::make_tuple(nb::handle(PyExc_IndexError), nb::handle(PyExc_RuntimeError)));
  const nb::exception<OutOfMemory> out_of_memory(module, "OutOfMemory", PyExc_MemoryError);
  // It passes through the function's Python frames, whose handlers must not catch it.
  trace_again = PyErr_NewException("edgefuse.TraceAgain", PyExc_BaseException, nullptr);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const detail::TraceAgain&) {
      PyErr_SetNone(trace_again);
    }
  });

  bind_options(module);
  nb::class_<Function>(module, "Function")
      .def(nb::init<const CompileOptions&>())
      .def("call", &Function::call, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def_prop_ro(
          "compilations",
          [](const Function& function) { return function.dispatcher.report().compilations; })
      .def("explain", [](const Function& function) { return function.dispatcher.explain(); });
  nb::class_<Backward>(module, "Backward")
      .def(nb::init<Function&, const Tensors&, const Tensors&>(), nb::keep_alive<1, 2>())
      .def_ro("inputs_read", &Backward::inputs_read)
      .def("run", &Backward::run);
  module.def("gradients", gradients);
  module.def("export_program", export_program);
  module.def("enter_module",
             [](const std::string& name) { detail::active_tracer()->enter_module(name); });
}

}  // namespace edgefuse::python
