#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>
#include <utility>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/random_stream.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/transforms.h>

// Each paper has a topic, which steers its citations and its words, and is usually its label.

namespace edgefuse {
namespace {

using detail::RandomStream;

// Chosen so that, at Cora's shape, an MLP and a GCN score about as they do on Cora.
constexpr double kMislabelled = 0.18;
constexpr double kCitesOwnTopic = 0.96;
constexpr double kTopicalWord = 0.42;

/// Draws items in proportion to their weights.
class Lottery {
 public:
  void add(int64_t item, double weight) {
    items_.push_back(item);
    totals_.push_back(weight + (totals_.empty() ? 0 : totals_.back()));
  }

  int64_t draw(RandomStream& random) const {
    const double ticket = random.uniform() * totals_.back();
    return items_[std::ranges::lower_bound(totals_, ticket) - totals_.begin()];
  }

 private:
  std::vector<int64_t> items_;
  std::vector<double> totals_;
};

/// Links and words are drawn until enough are distinct, which ends soon only if most are absent.
void check_citation_options(const CitationOptions& options) {
  const auto& [nodes, edges, features, nonzeros, classes, train, val, test, seed] = options;
  if (nodes < 1 || nodes > std::numeric_limits<int32_t>::max()) {
    fail("citation_graph: nodes is {}, but must be from 1 to 2^31 - 1", nodes);
  }
  if (const int64_t most = nodes * (nodes - 1) / 2; edges < 0 || edges > most || edges % 2 != 0) {
    fail("citation_graph: edges is {}, but must be an even number from 0 to {}", edges, most);
  }
  if (!(nonzeros >= 1 && nonzeros <= static_cast<double>(features) / 2)) {
    fail("citation_graph: nonzeros_per_row is {}, but must be from 1 to half of the {} features",
         nonzeros, features);
  }
  if (classes < 1 || classes > nodes) {
    fail("citation_graph: classes is {}, but must be from 1 to the {} nodes", classes, nodes);
  }
  if (std::min({train, val, test}) < 0 || std::max({train, val, test}) > nodes ||
      train + val + test > nodes) {
    fail("citation_graph: splits of {}, {} and {} do not fit in {} nodes", train, val, test, nodes);
  }
}

/// The training nodes come first and take the classes in turn. The other classes' sizes are uneven.
std::vector<int64_t> draw_labels(const CitationOptions& options, RandomStream& random) {
  Lottery classes;
  for (int64_t label = 0; label < options.classes; ++label) {
    classes.add(label, 1.0 / static_cast<double>(label + 2));
  }
  const int64_t in_turn = std::max(options.train, options.classes);
  std::vector<int64_t> labels(options.nodes);
  for (int64_t node = 0; node < options.nodes; ++node) {
    labels[node] = node < in_turn ? node % options.classes : classes.draw(random);
  }
  return labels;
}

std::vector<int64_t> draw_topics(const std::vector<int64_t>& labels, RandomStream& random) {
  std::vector<int64_t> topics = labels;
  for (int64_t& topic : topics) {
    if (random.chance(kMislabelled)) topic = labels[random.below(std::ssize(labels))];
  }
  return topics;
}

Graph draw_citations(const CitationOptions& options, const std::vector<int64_t>& topics,
                     RandomStream& random) {
  Lottery anyone;
  std::vector<Lottery> within_topic(options.classes);
  const std::vector<int32_t> ranks = random.permutation(options.nodes);
  for (int64_t node = 0; node < options.nodes; ++node) {
    const double fame = 1 / std::sqrt(ranks[node] + 0.25);
    anyone.add(node, fame);
    within_topic[topics[node]].add(node, fame);
  }

  detail::EdgeList edges;
  std::unordered_set<int64_t> links;
  std::vector<bool> linked(options.nodes);
  int64_t lonely = 0;
  while (std::ssize(links) < options.edges / 2) {
    // Papers that have no link yet go first, so that none stays isolated.
    while (lonely < options.nodes && linked[lonely]) ++lonely;
    const int64_t citing = lonely < options.nodes ? lonely : anyone.draw(random);
    const Lottery& candidates =
        random.chance(kCitesOwnTopic) ? within_topic[topics[citing]] : anyone;
    const int64_t cited = candidates.draw(random);
    const int64_t key = std::min(citing, cited) * options.nodes + std::max(citing, cited);
    if (citing == cited || !links.insert(key).second) continue;
    edges.add(citing, cited);
    edges.add(cited, citing);
    linked[citing] = true;
    linked[cited] = true;
  }
  return std::move(edges).into_graph(options.nodes);
}

/// Words are dealt out to the topics in turn, and early words are the common ones.
int64_t draw_word(const CitationOptions& options, int64_t topic, RandomStream& random) {
  const double rarity = random.uniform();
  const int64_t word = RandomStream::scale(rarity * rarity, options.features);
  if (!random.chance(kTopicalWord)) return word;
  return (word - word % options.classes + topic) % options.features;
}

Tensor draw_bags_of_words(const CitationOptions& options, const std::vector<int64_t>& topics,
                          RandomStream& random) {
  const Tensor bags = zeros({options.nodes, options.features});
  auto* cells = bags.data_to_fill<float>();
  const int64_t total = std::llround(options.nonzeros_per_row * static_cast<double>(options.nodes));
  for (int64_t placed = 0; placed < total;) {
    const int64_t node = placed < options.nodes ? placed : random.below(options.nodes);
    float& cell = cells[node * options.features + draw_word(options, topics[node], random)];
    if (cell == 0) ++placed;
    cell = 1;
  }
  return bags;
}

}  // namespace

Dataset citation_graph(const CitationOptions& options) {
  check_citation_options(options);
  RandomStream random(options.seed);
  const std::vector<int64_t> labels = draw_labels(options, random);
  const std::vector<int64_t> topics = draw_topics(labels, random);
  return {.name = "generated",
          .x = normalize_rows(draw_bags_of_words(options, topics, random)),
          .graph = draw_citations(options, topics, random),
          .y = tensor(labels),
          .train = tensor(detail::node_range(0, options.train)),
          .val = tensor(detail::node_range(options.train, options.train + options.val)),
          .test = tensor(detail::node_range(options.nodes - options.test, options.nodes))};
}

}  // namespace edgefuse
