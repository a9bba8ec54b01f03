#include <algorithm>

#include <edgefuse/compile/run/feeds.h>

namespace edgefuse::detail {

RunningFeeds::RunningFeeds(const Program& program, const Counts& capacities) : program_(program) {
  for (const TracedFeed& fed : program.feeds) {
    std::vector<bool> wanted(fed.feed->outputs.size(), false);
    for (const Buffer& buffer : program.buffers) {
      if (buffer.place == Buffer::Place::Source && fed.output(buffer.where) != nullptr)
        wanted[buffer.where - fed.first_output] = true;
    }
    fillers_.push_back(fed.feed->start(fed.input_rows(capacities), wanted));
  }
}

void RunningFeeds::supply(std::vector<Tensor>& sources) const {
  for (size_t number = 0; number < fillers_.size(); ++number) {
    const TracedFeed& fed = program_.feeds[number];
    std::ranges::copy(fillers_[number]->outputs, sources.begin() + fed.first_output);
    std::ranges::copy(fillers_[number]->counts, sources.begin() + fed.first_count);
  }
}

void RunningFeeds::run(int64_t number, const std::vector<Tensor>& sources,
                       const CallMemory& memory) const {
  const TracedFeed& fed = program_.feeds[number];
  Feed::Arguments arguments{.ordinal = fed.ordinal};
  if (fed.counter >= 0) arguments.counter = address_as<int64_t>(sources[fed.counter]);
  for (const auto& [source, type] : fed.inputs) {
    const auto count =
        std::ranges::find(program_.counts, type.shape.rows()) - program_.counts.begin();
    arguments.inputs.push_back(sources[source]);
    arguments.rows.push_back(type.shape.varies() ? static_cast<const int64_t*>(memory.count(count))
                                                 : nullptr);
  }
  fillers_[number]->fill(arguments);
}

}  // namespace edgefuse::detail
