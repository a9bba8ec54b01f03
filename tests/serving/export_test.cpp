#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>

#include "compile/backends.h"
#include "serving/query.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

struct ExportFile {
  detail::TemporaryFolder folder;
  std::filesystem::path path = folder.path() / "model.safetensors";
};

ExportExample example_of(const Query& query) {
  return {query.x, Graph(query.edge_index, query.x.size(0)), query.edge_weight, query.edge_attr};
}

EDGEFUSE_BACKEND_SUITE(ExportedModels);

TEST_P(ExportedModels, AreServedAtAnySizeByTheKernelsOfTheOriginal) {
  GAT original(6, 3, {.hidden = 4, .heads = 2});
  const ExportFile file;
  export_model(original, example_of(Query(30, 200, 6)), file.path);
  EXPECT_TRUE(original.training());
  const std::unique_ptr<ConvStack> model = load_model(file.path);
  model->to(device());
  original.to(device());
  const Predictor predictor(*model, model->in_channels());
  EXPECT_EQ(detail::split(predictor.explain(), "\n").front(),
            detail::split(Predictor(original, 6).explain(), "\n").front());
  Predictor::Context context(predictor);
  for (const auto& [nodes, edges] : {std::pair{300, 1100}, {5, 0}, {1, 3}, {7, 7}}) {
    const Query query(nodes, edges, 6);
    EXPECT_TRUE(agree(query.served_by(context, 3), query.eagerly(original))) << nodes;
    EXPECT_TRUE(agree(query.eagerly(*model), query.eagerly(original))) << nodes;
  }
}

EDGEFUSE_DEVICE_SUITE(ExportedFunctions);

TEST_P(ExportedFunctions, BuildGraphsSelectRowsAndGiveForces) {
  const Tensor stiffness = rand({4});
  const auto springs = [&](const TensorDict& in) {
    const Tensor pos = in.at("pos").detach().set_requires_grad();
    const Graph graph(in.at("bonds"), num_rows(pos));
    const Tensor lengths = norm(graph.src(pos) - graph.dst(pos), 1);
    const Tensor energies = graph.src(stiffness.rows(in.at("kind"))) * lengths * lengths;
    const Tensor energy = energies.rows(lengths < 2).sum();
    return TensorDict{{"energy", energy}, {"forces", -grad(energy, {pos})[0]}};
  };
  const auto atoms = [](int64_t count) {
    return TensorDict{{"pos", randn({count, 3})},
                      {"kind", randint(0, 4, {count})},
                      {"bonds", randint(0, count, {2, 3 * count})}};
  };
  const ExportFile file;
  export_function(springs, atoms(9), file.path);
  ExportedModel model(file.path);
  model.to(device());
  auto fast = compile(model, {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int64_t count : {40, 5}) {
    TensorDict inputs = atoms(count);
    const TensorDict expected = springs(inputs);
    for (auto& [name, input] : inputs) input = input.to(device());
    for (const auto& [name, output] : fast(inputs))
      EXPECT_TRUE(agree(output, expected.at(name))) << name;
  }
  EXPECT_EQ(fast.report().compilations, 1);
}

TEST(ExportedFiles, NameWhatIsWrongWithTheirInputs) {
  GCN original(6, 3);
  const ExportFile file;
  const Query query(9, 20, 6, {.edge_weights = true});
  export_model(original, example_of(query), file.path);
  ExportedModel model(file.path);
  const auto refuses = [&](const std::string& name, const Tensor& input, const std::string& cause) {
    TensorDict inputs = model.sample_inputs();
    inputs[name] = input;
    return fails_with([&] { model(inputs); }, {cause});
  };
  EXPECT_TRUE(refuses("x", ones({9, 5}), "'x' must be [9, 6], but is [9, 5]"));
  EXPECT_TRUE(refuses("x", ones({9, 6}, {DType::Float64}), "must be float32"));
  EXPECT_TRUE(refuses("edge_weight", {}, "needs the input 'edge_weight'"));
  EXPECT_TRUE(refuses("edge_weight", ones({19}), "must be"));
  EXPECT_TRUE(refuses("edge_index", query.edge_index + 9, "outside the valid range"));
  EXPECT_TRUE(refuses("pos", ones({9}), "no input 'pos'"));
}

TEST(ExportedFiles, AreNotWrittenForWhatTheyCannotHold) {
  const ExportFile file;
  const Tensor state = zeros({});
  const auto refuses = [&](const std::function<Tensor(const Tensor&)>& body,
                           const std::string& cause) {
    const auto function = [&](const TensorDict& in) { return TensorDict{{"y", body(in.at("x"))}}; };
    return fails_with([&] { export_function(function, {{"x", ones({4})}}, file.path); },
                      {"cannot be exported", cause});
  };
  EXPECT_TRUE(refuses([](const Tensor& x) { return dropout(x, 0.5, true); }, "random numbers"));
  EXPECT_TRUE(
      refuses([&](const Tensor& x) { return state.assign(x.sum()), x; }, "writes to a tensor"));
  double calls = 0;
  EXPECT_TRUE(refuses([&](const Tensor& x) { return x + ++calls; }, "is off by"));
  EXPECT_FALSE(std::filesystem::exists(file.path));
}

TEST(ExportedFiles, OfVersion1OpenUnlessDamagedOrNewer) {
  const TensorFile good = read_safetensors(EXPORTED_GAT);
  ExportedModel model(EXPORTED_GAT);
  EXPECT_LT(model.sample_error(model(model.sample_inputs())), 1e-5);

  const auto refuses = [](const TensorFile& file, const std::string& cause) {
    return fails_with([&] { ExportedModel(file, "m.safetensors"); }, {"m.safetensors", cause});
  };
  TensorFile damaged = good, newer = good;
  Tensor& weight = damaged.tensors.begin()->second;
  weight = weight + 1;
  newer.metadata["edgefuse.program_version"] = "2";
  EXPECT_TRUE(refuses(damaged, "checksum"));
  EXPECT_TRUE(refuses(newer, "needs a newer one"));
  EXPECT_TRUE(refuses({good.tensors}, "holds no program"));
}

}  // namespace
}  // namespace edgefuse::testing
