// Serves a model on graphs of 20 to 2,000 nodes, and reports the latency that a caller sees: from
// features and unsorted edges in host memory to logits in host memory.
//
//     serve_model [WEIGHTS.safetensors] [DEVICE=auto|cpu] [THREADS=1] [REQUESTS=2000]

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include <edgefuse/serving.h>

namespace ef = edgefuse;

namespace {

constexpr int64_t kEdgesANode = 8;

/// What a client would send.
struct Query {
  Query(int64_t node_count, int64_t features, std::mt19937& random)
      : nodes(node_count), x(nodes * features), edge_index(2 * kEdgesANode * nodes) {
    std::ranges::generate(x, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
    std::ranges::generate(
        edge_index, [&] { return std::uniform_int_distribution<int64_t>(0, nodes - 1)(random); });
  }

  int64_t nodes;
  std::vector<float> x;
  std::vector<int64_t> edge_index;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto word = [&](size_t i, const char* usual) {
    return i < words.size() ? words[i] : usual;
  };
  const std::unique_ptr<ef::ConvStack> model =
      word(0, "-") == "-"
          ? std::make_unique<ef::GAT>(32, 7, ef::ModelOptions{.hidden = 16, .heads = 4})
          : ef::load_model(words[0]);
  const ef::Device device = word(1, "auto") == "cpu" ? ef::Device::cpu() : ef::Device::best();
  model->to(device);
  const int64_t features = model->in_channels();

  const ef::Predictor predictor(*model, features);  // One for the process.
  ef::Predictor::Context context(predictor, {.threads = std::stoi(word(2, "1"))});  // One a thread.
  std::vector<float> logits(2000 * predictor.outputs());
  const auto serve = [&](const Query& query) {
    const ef::ArrayView edges(query.edge_index.data(), 2, kEdgesANode * query.nodes);
    context.run({{query.x.data(), query.nodes, features}, edges.row(0), edges.row(1)},
                {logits.data(), query.nodes, predictor.outputs()});
  };

  std::mt19937 random(0);
  const int requests = std::max(1, std::stoi(word(3, "2000")));
  std::printf("%s\n%-10s %10s %10s\n", device.description().c_str(), "nodes", "p50 us", "p99 us");
  for (const auto& [least, most] : {std::pair{20, 2000}, {20, 20}, {200, 200}, {2000, 2000}}) {
    std::vector<double> times;
    for (int i = -requests / 10; i < requests; ++i) {  // The first tenth warms up.
      const double size =
          least * std::pow(1.0 * most / least, std::uniform_real_distribution<double>()(random));
      const Query query(std::llround(size), features, random);
      const auto start = std::chrono::steady_clock::now();
      serve(query);
      if (i >= 0)
        times.push_back(
            std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                .count());
    }
    std::ranges::sort(times);
    const std::string sizes =
        most > least ? std::to_string(least) + '-' + std::to_string(most) : std::to_string(least);
    std::printf("%-10s %10.1f %10.1f\n", sizes.c_str(), times[times.size() / 2],
                times[times.size() * 99 / 100]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "serve_model: %s\n", error.what());
  return 2;
}
