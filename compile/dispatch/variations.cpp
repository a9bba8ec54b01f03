#include <algorithm>

#include <edgefuse/compile/dispatch/variations.h>

namespace edgefuse::detail {
std::vector<Variation> VariationPolicy::decide(const std::vector<Argument>& arguments) {
  const bool first = seen_.size() != arguments.size();
  if (first) seen_.assign(arguments.size(), {});
  std::vector<Variation> variations;
  for (size_t i = 0; i < arguments.size(); ++i) {
    Seen& seen = seen_[i];
    const auto* graph = std::get_if<Graph>(&arguments[i]);
    const auto identity = graph != nullptr ? graph->targets().index().impl().storage : nullptr;
    const Shape sizes = varying_sizes(arguments[i]);
    const bool resized = !first && sizes != seen.sizes;
    if (dynamic_ == Dynamic::On || (dynamic_ == Dynamic::Auto && resized)) {
      seen.variation = Variation::Size;
    } else if (!first && !resized && identity != seen.graph.lock()) {
      seen.variation = std::max(seen.variation, Variation::Edges);
    }
    seen.sizes = sizes;
    seen.graph = identity;
    variations.push_back(seen.variation);
  }
  return variations;
}

}  // namespace edgefuse::detail
