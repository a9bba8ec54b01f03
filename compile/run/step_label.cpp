#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include <edgefuse/compile/run/step_label.h>

namespace edgefuse::detail {

SpanLabel label_of(const Program& program, const Step& step, const Counts& counts) {
  std::vector<std::string> read;
  std::vector<std::string> written;
  int64_t bytes = 0;
  for (const int number : std::set(step.buffers.begin(), step.buffers.end())) {
    const Buffer& buffer = program.buffers[number];
    bytes += buffer.bytes(counts);
    // A fused kernel may read dozens of tensors, so what it writes tells more.
    const bool writes = std::ranges::count(step.writes, number) > 0;
    if (writes || !step.kernel)
      (writes ? written : read).push_back(to_string(buffer.type.shape.at(counts)));
  }
  read.emplace_back("->");
  return {.kind = EventKind::Op,
          .name = step.name,
          .module = fmt::format("{}", fmt::join(step.modules, ", ")),
          .shapes = fmt::format("{} {}", fmt::join(read, " "), fmt::join(written, " ")),
          .bytes = bytes,
          .fused = step.kernel != nullptr};
}

}  // namespace edgefuse::detail
