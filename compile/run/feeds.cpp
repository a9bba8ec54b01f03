#include <algorithm>

#include <edgefuse/compile/program/sizes.h>
#include <edgefuse/compile/run/feeds.h>

namespace edgefuse::detail {
namespace {

Shape input_rows(const TracedFeed& fed, const Sizes& sizes) {
  Shape rows;
  for (const auto& [source, type] : fed.inputs) rows.push_back(sizes(type.shape.front()));
  return rows;
}

}  // namespace

RunningFeeds::RunningFeeds(const Program& program, const std::vector<int64_t>& capacities)
    : program_(program) {
  for (const TracedFeed& fed : program.feeds) {
    std::vector<bool> wanted(fed.feed->outputs.size(), false);
    for (const Buffer& buffer : program.buffers) {
      if (buffer.place == Buffer::Place::Source && fed.output(buffer.where) != nullptr)
        wanted[buffer.where - fed.first_output] = true;
    }
    fillers_.push_back(fed.feed->start(input_rows(fed, {program.symbols, capacities}), wanted));
  }
}

void RunningFeeds::set_capacities(const Program& program, const std::vector<int64_t>& counts,
                                  std::vector<int64_t>& capacities) {
  for (const TracedFeed& fed : program.feeds) {
    for (const auto& [source, type] : fed.inputs) {
      const Symbol* symbol = find_symbol(program.symbols, type.shape.front());
      if (symbol == nullptr) continue;
      const auto number = symbol - program.symbols.data();
      capacities[number] = counts[number];
    }
    std::ranges::copy(fed.feed->capacities(input_rows(fed, {program.symbols, counts})),
                      capacities.begin() + fed.first_symbol);
  }
}

void RunningFeeds::supply(std::vector<Tensor>& sources) const {
  for (size_t number = 0; number < fillers_.size(); ++number) {
    const TracedFeed& fed = program_.feeds[number];
    std::ranges::copy(fillers_[number]->outputs, sources.begin() + fed.first_output);
    for (int i = 0; i < fed.symbols; ++i)
      sources[program_.symbols[fed.first_symbol + i].source] = fillers_[number]->counts[i];
  }
}

void RunningFeeds::run(int64_t number, const std::vector<Tensor>& sources) const {
  const TracedFeed& fed = program_.feeds[number];
  Feed::Arguments arguments{.ordinal = fed.ordinal};
  if (fed.counter >= 0) arguments.counter = address_as<int64_t>(sources[fed.counter]);
  for (const auto& [source, type] : fed.inputs) {
    const Symbol* symbol = find_symbol(program_.symbols, type.shape.front());
    arguments.inputs.push_back(sources[source]);
    arguments.rows.push_back(symbol != nullptr ? address_as<int64_t>(sources[symbol->source])
                                               : nullptr);
  }
  fillers_[number]->fill(arguments);
}

void RunningFeeds::read_counts(std::vector<int64_t>& counts) const {
  for (size_t number = 0; number < fillers_.size(); ++number) {
    std::ranges::transform(fillers_[number]->counts,
                           counts.begin() + program_.feeds[number].first_symbol,
                           [](const Tensor& count) { return count.item<int64_t>(); });
  }
}

bool RunningFeeds::size_a_result() const {
  return !fillers_.empty() && std::ranges::any_of(program_.results, [&](const TensorType& type) {
    const Symbol* symbol =
        type.shape.empty() ? nullptr : find_symbol(program_.symbols, type.shape[0]);
    return symbol != nullptr && std::ranges::any_of(program_.feeds, [&](const TracedFeed& fed) {
             const auto place = symbol - &program_.symbols[fed.first_symbol];
             return place >= 0 && place < fed.symbols;
           });
  });
}

}  // namespace edgefuse::detail
