#include <edgefuse/compile/serve/array_views.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/tensor_impl.h>

#include "compile/backends.h"
#include "serving/count_allocations.h"
#include "serving/query.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

ArrayView array_of(const Tensor& tensor) {
  const detail::Dims shape = tensor.shape();
  ArrayView view(detail::address_as<float>(tensor), shape.rows().fixed(), shape.width(),
                 tensor.device());
  view.dtype = tensor.dtype();
  return view;
}

std::vector<NamedArray> arrays_of(const TensorDict& tensors) {
  std::vector<NamedArray> arrays;
  for (const auto& [name, tensor] : tensors) arrays.push_back({name, array_of(tensor)});
  return arrays;
}

ExportedModel exported(const std::function<TensorDict(const TensorDict&)>& function,
                       const TensorDict& example) {
  const detail::TemporaryFolder folder;
  export_function(function, example, folder.path() / "m.safetensors");
  return ExportedModel(folder.path() / "m.safetensors");
}

TensorDict atoms(int64_t count) {
  return {{"pos", rand({count, 3}) * 3}, {"kind", randint(0, 4, {count})}, {"cell", eye(3) * 3}};
}

struct Potential {
  TensorDict operator()(const TensorDict& in) const {
    const Tensor pos = in.at("pos").detach().set_requires_grad();
    const NeighborList near = neighbor_list(pos, 1, {.cell = in.at("cell"), .capacity = 12});
    const Tensor energy =
        (near.graph.src(charges.rows(in.at("kind"))) * sin(norm(near.vectors, 1))).sum();
    return {{"energy", energy},
            {"forces", -grad(energy, {pos})[0]},
            {"edge_index", near.graph.edge_index()}};
  }
  Tensor charges = rand({4});
};

EDGEFUSE_BACKEND_SUITE(NamedRequests);

TEST_P(NamedRequests, GiveEnergyForcesAndAListThatTheModelCounts) {
  const Potential potential;
  ExportedModel model = exported(potential, atoms(20));
  model.to(device());
  Predictor::Context context{Predictor(model)};
  for (const int64_t count : {50, 9, 1, 50}) {
    TensorDict inputs = atoms(count);
    const TensorDict expected = potential(inputs);
    if (count == 9) inputs["kind"] = inputs["kind"].to(DType::Int32);
    if (count == 1) inputs["pos"] = inputs["pos"].to(device());
    const TensorDict results{{"forces", full({count, 3}, NAN)}};
    context.run(arrays_of(inputs), arrays_of(results));
    EXPECT_TRUE(agree(results.at("forces"), expected.at("forces"))) << count;
    EXPECT_TRUE(agree(detail::borrowed(context.result("energy")).sum(), expected.at("energy")));
    EXPECT_TRUE(
        identical(detail::borrowed(context.result("edge_index")), expected.at("edge_index")));
    EXPECT_TRUE(fails_with([&] { context.run(arrays_of(atoms(250))); }, {"room for 12 a point"}));
  }
}

TEST_P(NamedRequests, TakeTypedEdgesAndPairsAndAllocateNothing) {
  const Tensor weight = randn({5, 4});
  const auto score = [&](const TensorDict& in) {
    const Size users = num_rows(in.at("user")), items = num_rows(in.at("item"));
    const Graph buys(in.at("buys"), users, items), pairs(in.at("pairs"), users, items);
    const Tensor tastes = matmul(in.at("user"), weight),
                 goods = in.at("item") + buys.mean(buys.src(tastes));
    return TensorDict{{"scores", (pairs.src(tastes) * pairs.dst(goods)).sum(1)}};
  };
  const auto shop = [](int64_t users, int64_t items, int64_t edges) {
    const auto pairs = [&](int64_t count) {
      return stack({randint(0, users, {count}), randint(0, items, {count})});
    };
    return TensorDict{{"user", randn({users, 5})},
                      {"item", randn({items, 4})},
                      {"buys", pairs(edges)},
                      {"pairs", pairs(7 + edges / 3)}};
  };
  ExportedModel model = exported(score, shop(6, 8, 20));
  model.to(device());
  Predictor::Context context{Predictor(model)};
  for (const int64_t edges : {101, 0, 101, 77}) {
    const TensorDict inputs = shop(30, 11, edges), results{{"scores", empty({7 + edges / 3})}};
    const auto given = arrays_of(inputs), wanted = arrays_of(results);
    const int64_t before = allocations_so_far();
    context.run(given, wanted);
    EXPECT_TRUE(edges != 77 || GetParam() == "shim" || allocations_so_far() == before);
    EXPECT_TRUE(agree(results.at("scores"), score(inputs).at("scores"))) << edges;
  }
}

TEST(NamedArrays, ThatAreBadAreRefusedByName) {
  ExportedModel model = exported(Potential(), atoms(20));
  Predictor::Context context{Predictor(model)};
  const auto refuses = [&](const TensorDict& changed, const TensorDict& results,
                           const std::string& cause) {
    TensorDict inputs = atoms(9);
    for (const auto& [name, input] : changed) {
      inputs[name] = input;
      if (!input.defined()) inputs.erase(name);
    }
    return fails_with([&] { context.run(arrays_of(inputs), arrays_of(results)); }, {cause});
  };
  EXPECT_TRUE(refuses({{"pos", {}}}, {}, "needs the input 'pos'"));
  EXPECT_TRUE(
      refuses({{"mass", ones({9})}}, {}, "no input 'mass', but only 'cell', 'kind', 'pos'"));
  EXPECT_TRUE(refuses({{"pos", ones({8, 3})}}, {}, "pos is [8, 3], but must be [9, 3]"));
  EXPECT_TRUE(refuses({{"pos", ones({9, 3}, {DType::Float64})}}, {}, "must be float32"));
  EXPECT_TRUE(refuses({{"kind", arange(9)}}, {}, "outside the valid range"));
  EXPECT_TRUE(refuses({}, {{"forces", ones({9, 2})}}, "forces is [9, 2], but must be [9, 3]"));
  EXPECT_TRUE(refuses({}, {{"edge_index", ones({2, 99})}}, "read it with result()"));
  EXPECT_TRUE(fails_with([&] { context.result("energy"); }, {"last request failed"}));
  EXPECT_TRUE(fails_with([&] { Query(4, 4, 3).served_by(context, 1); }, {"name their arrays"}));
}

/// Edits self loops as PyG does, by a mask, and perhaps keeps values for the edges that are left.
struct MasksLoops : GraphModule {
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& /*edge_attr*/, const Membership& /*batch*/) override {
    const Tensor ends = graph.edge_index(), loops = arange(num_rows(x), x.device());
    const Tensor kept = mask_to_index(ne(ends.select(0, 0), ends.select(0, 1)));
    const auto edited = [&](int64_t row) { return cat({ends.select(0, row).rows(kept), loops}); };
    Tensor messages = lin(x).rows(edited(0));
    if (edge_weight.defined())
      messages = messages * cat({edge_weight.rows(kept), x.sum(1)}).unsqueeze(1);
    return scatter(messages, edited(1), num_rows(x));
  }
  Linear& lin = child<Linear>("lin", 6, 3);
};

TEST_P(NamedRequests, AreNotNeededByAModelThatSelectsEdges) {
  MasksLoops model;
  model.to(device());
  for (const bool weighted : {false, true}) {
    const Predictor predictor(model, 6, {.edge_weights = weighted});
    EXPECT_EQ(static_cast<bool>(contains(predictor.explain(), "nonzero")), weighted);
    EXPECT_FALSE(contains(predictor.explain(), "require"));
    Predictor::Context context(predictor);
    for (const auto& [nodes, edges] : {std::pair{30, 200}, {1, 3}, {5, 0}, {29, 190}}) {
      const Query query(nodes, edges, 6, {.edge_weights = weighted});
      EXPECT_TRUE(agree(query.served_by(context, 3), query.eagerly(model))) << nodes << weighted;
    }
  }
}

}  // namespace
}  // namespace edgefuse::testing
