#include <edgefuse/core/creation.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/norms/norms.h>
#include <edgefuse/layers/weights/weights.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

class Weights : public ::testing::Test {
 protected:
  Weights() { save_weights(model, file); }

  /// Saves the model's tensors under the names that `rename` gives each.
  void respell(const std::function<std::vector<std::string>(std::string)>& rename) const {
    TensorFile contents;
    for (const auto& [name, tensor] : model.named_parameters()) {
      for (const std::string& other : rename(name)) contents.tensors[other] = tensor;
    }
    write_safetensors(file, contents);
  }

  ::testing::AssertionResult loads(ModelHints hints = {}) {
    hints.architecture = hints.architecture.value_or(Architecture::GAT);
    model.eval();
    const Tensor x = randn({4, 5});
    const Graph graph(tensor<int64_t>({0, 1, 2, 3, 1, 1, 0, 2}, {2, 4}), 4);
    return identical((*load_model(file, hints))(x, graph), model(x, graph));
  }

  GAT model{5, 3, {.hidden = 4, .heads = 2, .out_heads = 3}};
  detail::TemporaryFolder folder;
  std::filesystem::path file = folder.path() / "model.safetensors";
};

std::string with(std::string name, const std::string& from, const std::string& to) {
  const size_t at = name.find(from);
  return at == std::string::npos ? name : name.replace(at, from.size(), to);
}

TEST_F(Weights, LoadUnderTheUsualSpellings) {
  EXPECT_TRUE(loads());
  respell([](const std::string& name) {
    return std::vector{"module._orig_mod." +
                       with(with(name, "convs.0", "conv1"), "convs.1", "conv2")};
  });
  EXPECT_TRUE(loads());
  respell([](const std::string& name) { return std::vector{with(name, "convs.", "conv")}; });
  EXPECT_TRUE(loads());
  respell([](const std::string& name) {
    return std::vector{with(name, "lin.", "lin_src."), with(name, "lin.", "lin_dst.")};
  });
  EXPECT_TRUE(loads());
  respell([](const std::string& name) {
    return std::vector{
        with(with(with(name, "lin.", "lin_l."), "att_src", "att_l"), "att_dst", "att_r")};
  });
  EXPECT_TRUE(loads());
  respell([](const std::string& name) {
    return std::vector{with(with(name, "convs.0", "net.first"), "convs.1", "net.last")};
  });
  EXPECT_TRUE(fails_with([&] { return loads(); }, {"--rename", "'net.first.bias'"}));
  EXPECT_TRUE(fails_with([&] { return loads({Architecture::APPNP}); }, {"OLD=lins.0"}));
  EXPECT_TRUE(loads({.renames = {{"net.first", "convs.0"}, {"net.last.", "convs.1."}}}));
}

TEST_F(Weights, ThatDoNotFitAreAllListedAndChangeNothing) {
  TensorFile contents = read_safetensors(file);
  contents.tensors.erase("convs.0.bias");
  contents.tensors["norm.weight"] = ones({8});
  contents.tensors["convs.1.att_dst"] = ones({1, 3, 2});
  contents.tensors["convs.1.lin_dst.weight"] = ones({9, 8});
  write_safetensors(file, contents);
  GAT other(5, 3, model.options());
  const Tensor before = other.parameters().front().detach().clone();
  const std::vector<std::string> problems{
      "missing: convs.0.bias [8]", "extra: norm.weight [8]",
      "misshapen: convs.1.att_dst [1, 3, 2], where the model has [1, 3, 3]",
      "differs from convs.1.lin.weight"};
  EXPECT_TRUE(fails_with([&] { load_weights(other, file); }, problems));
  EXPECT_TRUE(fails_with([&] { load_model(file); }, problems));
  EXPECT_TRUE(identical(other.parameters().front(), before));
}

TEST_F(Weights, OutrankHintsAndCarryWhatTheyCannotShow) {
  EXPECT_TRUE(fails_with([&] { return loads({.heads = 8}); }, {"2 heads, not 8"}));
  EXPECT_TRUE(fails_with([&] { return loads({.architecture = Architecture::SAGE}); },
                         {"missing: convs.0.lin_r.weight"}));
  save_weights(GraphTransformer(5, 3, {.hidden = 2, .heads = 3, .activation = Activation::Tanh}),
               file);
  EXPECT_EQ(load_model(file)->options().sizes.front().heads, 3);
  EXPECT_EQ(load_model(file)->options().activation, Activation::Tanh);
  write_safetensors(file, {read_safetensors(file).tensors});
  EXPECT_TRUE(fails_with([&] { load_model(file); }, {"--heads"}));
}

TEST_F(Weights, WithNothingButTensorsAreRefused) {
  respell([](const std::string& name) { return std::vector{name}; });
  EXPECT_TRUE(fails_with([&] { load_model(file); }, {"ModelHints::sample", "--activation elu"}));
}

TEST_F(Weights, AreRefusedIfTheSampleLeavesAnOptionOpen) {
  const GraphSAGE sage(5, 3, {.layers = 1});
  TensorFile contents;
  for (const auto& [name, tensor] : sage.named_parameters()) contents.tensors[name] = tensor;
  write_safetensors(file, contents);
  const Tensor x = randn({2, 5}), pair = tensor<int64_t>({0, 1, 1, 0}, {2, 2});
  const Tensor output = (*load_model(file, {Architecture::SAGE}))(x, Graph(pair, 2));
  const auto sample = folder.path() / "sample.safetensors";
  write_safetensors(sample, {{{"x", x}, {"edge_index", pair}, {"output", output.detach()}}});
  EXPECT_TRUE(
      fails_with([&] { load_model(file, {.sample = sample}); }, {"does not tell", "--aggr"}));
  EXPECT_EQ(load_model(file, {.aggr = Aggregation::Max, .sample = sample})->options().normalize,
            false);
}

TEST_F(Weights, WarnOfAModelWithAnotherActivation) {
  GAT other(5, 3, {.hidden = 4, .heads = 2, .out_heads = 3, .activation = Activation::Tanh});
  ::testing::internal::CaptureStderr();
  load_weights(model, file);
  load_weights(other, file);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(),
            "edgefuse: these weights were saved with the activation 'elu', but are given to a "
            "model with 'tanh'\n");
}

TEST_F(Weights, InDamagedFilesAreRefused) {
  const auto refuses = [&](const std::string& bytes, const std::string& cause) {
    detail::write_file_atomically(file, bytes);
    return fails_with([&] { read_safetensors(file); }, {"model.safetensors", cause});
  };
  const auto with_header = [](const std::string& header) {
    return std::string(1, static_cast<char>(header.size())) + std::string(7, '\0') + header +
           "1234";
  };
  const std::string whole = detail::read_file(file);
  for (const size_t size : {size_t{3}, size_t{40}, whole.size() - 1})
    EXPECT_TRUE(refuses(whole.substr(0, size), "cut short"));
  EXPECT_TRUE(refuses("PK\3\4 and so on", "torch.save"));
  EXPECT_TRUE(refuses(with_header(R"({"a":{"dtype":"F32"}})"), "malformed"));
  EXPECT_TRUE(refuses(with_header(R"({"a":[[[[[[[1]]]]]]]})"), "nested"));
  EXPECT_TRUE(
      refuses(with_header(R"({"a":{"dtype":"F32","shape":[99999999999],"data_offsets":[0,4]}})"),
              "has 4 bytes"));
  EXPECT_TRUE(refuses(with_header(R"({"a":{"dtype":"F32","shape":[-1],"data_offsets":[0,4]}})"),
                      "whole numbers"));
}

TEST_F(Weights, CannotTakeTheNameOfTheMetadata) {
  const TensorFile contents{.tensors = {{"__metadata__", ones({1})}}};
  EXPECT_TRUE(fails_with([&] { write_safetensors(file, contents); }, {"reserves the name"}));
}

TEST_F(Weights, OfBatchNormLoadUnderPyTorchsNamesToo) {
  TensorFile contents;
  for (const char* name : {"weight", "bias", "running_mean", "running_var"})
    contents.tensors[std::string("0.") + name] = full({2}, 4);
  contents.tensors["0.num_batches_tracked"] = full({}, 7, {.dtype = DType::Int64});
  write_safetensors(file, contents);
  Sequential norm;
  norm.add<BatchNorm>(2, BatchNormOptions{.eps = 0});
  load_weights(norm, file);
  norm.eval();
  EXPECT_TRUE(identical(norm(full({1, 2}, 5)), full({1, 2}, 6)));
}

}  // namespace
}  // namespace edgefuse::testing
