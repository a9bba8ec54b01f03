#include <algorithm>

#include <edgefuse/compile/export/export_job.h>
#include <edgefuse/compile/export/save_program.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/module/eval_scope.h>

namespace edgefuse {
namespace {

// As reading the file will give it.
Tensor as_stored(const Tensor& tensor) {
  return tensor.detach().to(Device::cpu()).to(compute_type(tensor.dtype()));
}

TensorFile file_for(const detail::ExportJob& job) {
  const detail::Body detached = [&](const std::vector<detail::Argument>& arguments) {
    std::vector<Tensor> results = job.body(arguments);
    for (Tensor& result : results) result = result.detach();
    return results;
  };
  const detail::Trace traced = detail::trace(
      detached, job.example, std::vector(job.example.size(), detail::Variation::Size), job.options);
  TensorFile file;
  const detail::SavedProgram program = detail::save_program(traced, job, file.tensors);
  for (size_t i = 0; i < job.example.size(); ++i) {
    const auto* graph = std::get_if<Graph>(&job.example[i]);
    const Tensor input = graph != nullptr ? graph->edge_index() : std::get<Tensor>(job.example[i]);
    if (input.defined())
      file.tensors[std::string(detail::kSampleInput) + job.input_names[i]] = input;
  }
  for (size_t i = 0; i < job.expected.size(); ++i)
    file.tensors[std::string(detail::kSampleOutput) + job.output_names[i]] = job.expected[i];
  for (auto& [name, tensor] : file.tensors) tensor = as_stored(tensor);
  return detail::with_program(std::move(file), detail::to_json_text(program));
}

}  // namespace

void detail::export_to(const ExportJob& job, const std::filesystem::path& path) {
  const TensorFile file = concerning("the model cannot be exported", [&] {
    TensorFile made = file_for(job);
    ExportedModel model(made, "its program");
    const auto is_narrow = [](const Tensor& output) { return is_half(output.dtype()); };
    const bool is_rounded =
        std::ranges::any_of(job.expected, is_narrow) || precision() != Precision::Fp32;
    if (const double error = model.sample_error(model(model.sample_inputs()));
        error > (is_rounded ? 5e-2 : 1e-4))
      fail("on the example, its program is off by {:.2g} of the largest output", error);
    return made;
  });
  write_safetensors(path, file);
}

void export_model(Module& model, const ExportExample& example, const std::filesystem::path& path) {
  const detail::EvalScope scope(model);
  detail::ExportJob job{
      .example = {example.x, example.edge_weight, example.edge_attr, example.graph},
      .input_names = {"x", "edge_weight", "edge_attr", "edge_index"},
      .output_names = {"output"},
      .weights = model.named_parameters()};
  for (const NamedTensor& buffer : model.named_buffers()) job.weights.push_back(buffer);
  job.body = [&](const std::vector<detail::Argument>& given) {
    const auto tensor = [&](size_t i) { return std::get<Tensor>(given[i]); };
    const auto& graph = std::get<Graph>(given.back());
    if (graph.bipartite() || !graph.targets().has_a_row_for_each_segment(tensor(0)))
      fail("the example needs a row of x for each node of its graph");
    return std::vector{model(tensor(0), graph, tensor(1), tensor(2))};
  };
  job.expected = job.body(job.example);
  detail::export_to(job, path);
}

void export_function(const std::function<TensorDict(const TensorDict&)>& function,
                     const TensorDict& example, const std::filesystem::path& path) {
  detail::ExportJob job;
  for (const auto& [name, input] : example) {
    job.input_names.push_back(name);
    job.example.emplace_back(input);
  }
  for (const auto& [name, output] : function(example)) {
    job.output_names.push_back(name);
    job.expected.push_back(output);
  }
  job.body = [&](const std::vector<detail::Argument>& given) {
    TensorDict inputs;
    for (size_t i = 0; i < given.size(); ++i)
      inputs[job.input_names[i]] = std::get<Tensor>(given[i]);
    const TensorDict outputs = function(inputs);
    std::vector<Tensor> results;
    results.reserve(job.output_names.size());
    for (const std::string& name : job.output_names) results.push_back(outputs.at(name));
    return results;
  };
  detail::export_to(job, path);
}

}  // namespace edgefuse
