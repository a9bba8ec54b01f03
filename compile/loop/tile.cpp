#include <algorithm>
#include <ranges>

#include <edgefuse/compile/loop/tile.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

constexpr size_t kMostPhases = 16;
constexpr size_t kMostTileBuffers = 64;

// See Access.
int64_t own_width(const Body& body, const Index& index) {
  std::map<Axes, int64_t> strides;
  for (const auto& [id, factor] : index.terms) strides[body[id].axis] = factor;
  const int64_t width = strides.contains(kChannel) ? body.space.channels : 1;
  std::map<Axes, int64_t> own{{kRow, width}};
  if (width > 1) own[kChannel] = 1;
  return index.constant == 0 && strides == own ? width : 0;
}

bool has_buffer(const std::vector<Access>& accesses, Value buffer) {
  return std::ranges::find(accesses, buffer, &Access::buffer) != accesses.end();
}

bool reads_one_of(const Phase& phase, const std::vector<Access>& accesses) {
  return std::ranges::any_of(reads_of(phase), [&](const Access& read) {
    return read.width > 0 && has_buffer(accesses, read.buffer);
  });
}

// A phase that only sums over rows goes as early as it shortens an operand's life.
void move_sums_forward(std::vector<Phase>& phases) {
  for (auto sum = phases.begin(); sum != phases.end(); ++sum) {
    if (std::ranges::any_of(writes_of(*sum), &Access::width)) continue;
    auto place = sum;
    for (auto earlier = sum; earlier != phases.begin();) {
      if (reads_one_of(*sum, writes_of(*--earlier))) {
        place = earlier + 1;
        break;
      }
      if (reads_one_of(*sum, reads_of(*earlier))) place = earlier;
    }
    std::rotate(place, sum, sum + 1);
  }
}

// Fills in what is held, and tells whether that is all that phases need of one another.
bool hands_over_rows(const Dataflow& flow, Tile& tile) {
  std::map<Value, int64_t> written;
  for (const Phase& phase : tile.phases) {
    for (const auto& [buffer, width] : reads_of(phase)) {
      if (written.contains(buffer) && (width == 0 || width != written[buffer])) return false;
    }
    for (const auto& [buffer, width] : writes_of(phase)) {
      written[buffer] = width;
      if (width > 0) tile.held[buffer] = {width, flow[buffer].type.dtype};
      if (!flow[buffer].multiplies_matrices()) continue;
      const Precision precision = flow[buffer].attributes.precision;
      if (std::ranges::any_of(written, [&](const auto& other) {
            return flow[other.first].multiplies_matrices() &&
                   flow[other.first].attributes.precision != precision;
          }))
        return false;
      tile.precision = precision;
    }
  }
  return written.size() + tile.reads().size() <= kMostTileBuffers;
}

// A body takes one of a thread's two rows at a time, and needs about so many more arrays for that.
int64_t arrays_of(const Body& body, const Tile& tile) {
  if (body.reduces_across_channels()) return 2;
  const std::vector<bool> live = body.live();
  int64_t loads = 0;
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (live[id] && body[id].code == Code::Load && (body.axes[id] & kChannel) != 0 &&
        !tile.held.contains(body[id].buffer))
      ++loads;
  }
  return std::clamp<int64_t>(loads, 1, 2);
}

// Each block has a row of every partial result.
void choose_blocks(const Dataflow& flow, const Target& target, Tile& tile) {
  constexpr int64_t kRegistersOfTwoBlocks = 80;
  tile.blocks = tile_blocks(tile.rows, target);
  if (target.gpu && tile.staging_bytes() == 0 && tile.registers() <= kRegistersOfTwoBlocks &&
      3 * tile.shared_bytes() <= tile_shared_bytes(target) &&
      tile.rows.expected() > tile.blocks * kBlockTileRows) {
    tile.resident_blocks = 2;
    tile.blocks *= 2;
  }
  for (const Phase& phase : tile.phases) {
    for (const auto& [buffer, width] : writes_of(phase)) {
      if (width == 0) tile.blocks = std::min(tile.blocks, flow[buffer].rows().fixed());
    }
  }
}

}  // namespace

std::vector<Access> reads_of(const Phase& phase) {
  if (const auto* sum = std::get_if<PartialDot>(&phase))
    return {{sum->left, sum->left_width}, {sum->right, sum->right_width}};
  if (const auto* runs = std::get_if<RunSums>(&phase))
    return {{runs->rows, runs->width}, {runs->starts, 1}};
  std::vector<Access> reads;
  if (const auto* dot = std::get_if<Dot>(&phase)) {
    reads = {{dot->rows, dot->inputs}, {dot->weight}};
    if (dot->bias >= 0) reads.push_back({dot->bias});
    return reads;
  }
  const Body& body = std::get<Body>(phase);
  const std::vector<bool> live = body.live();
  for (Id id = 0; id < std::ssize(live); ++id) {
    if (live[id] && body[id].code == Code::Load)
      reads.push_back({body[id].buffer, own_width(body, body[id].index)});
  }
  return reads;
}

std::vector<Access> writes_of(const Phase& phase) {
  if (const auto* dot = std::get_if<Dot>(&phase)) return {{dot->result, dot->outputs}};
  if (const auto* sum = std::get_if<PartialDot>(&phase)) return {{sum->result}};
  if (const auto* runs = std::get_if<RunSums>(&phase)) return {{runs->result, runs->width}};
  const Body& body = std::get<Body>(phase);
  std::vector<Access> writes;
  writes.reserve(body.stores.size());
  for (const Store& store : body.stores)
    writes.push_back({store.buffer, store.partial ? 0 : own_width(body, store.index)});
  return writes;
}

std::vector<Value> Tile::reads() const {
  std::vector<Value> buffers;
  for (const Phase& phase : phases) {
    for (const auto& [buffer, width] : reads_of(phase)) {
      if (!held.contains(buffer) && std::ranges::find(buffers, buffer) == buffers.end())
        buffers.push_back(buffer);
    }
  }
  return buffers;
}

Body Tile::outline() const {
  Body whole{.space = {rows}, .schedule = {.slice = INT32_MAX}};
  int64_t& widest = whole.space.channels;
  for (const Phase& phase : phases) {
    for (const Access& read : reads_of(phase)) widest = std::max(widest, read.width);
    for (const Access& write : writes_of(phase)) widest = std::max(widest, write.width);
    if (const auto* body = std::get_if<Body>(&phase))
      whole.largest_index = std::max(whole.largest_index, body->largest_index);
  }
  whole.largest_index = std::max(whole.largest_index, bound_of(rows) * widest);
  return whole;
}

void Tile::keep_only(std::set<Value> results) {
  const auto is_unused = [&](const auto& write) { return !results.contains(write.buffer); };
  for (Phase& phase : phases | std::views::reverse) {
    if (auto* body = std::get_if<Body>(&phase)) std::erase_if(body->stores, is_unused);
    if (std::ranges::all_of(writes_of(phase), is_unused)) continue;
    for (const Access& read : reads_of(phase)) results.insert(read.buffer);
  }
  std::erase_if(
      phases, [&](const Phase& phase) { return std::ranges::all_of(writes_of(phase), is_unused); });
  std::erase_if(held, [&](const auto& entry) { return !results.contains(entry.first); });
}

int64_t Tile::staging_bytes() const {
  int64_t most = 0;
  for (const Phase& phase : phases) {
    if (const auto* sum = std::get_if<PartialDot>(&phase))
      most = std::max(most, staged_bytes(columns(sum->left_width), precision) +
                                staged_bytes(columns(sum->right_width), precision));
  }
  return most;
}

int64_t Tile::shared_bytes() const {
  int64_t bytes = staging_bytes();
  for (const Phase& phase : phases) {
    if (const auto* dot = std::get_if<Dot>(&phase))
      bytes += weight_bytes(columns(dot->inputs), columns(dot->outputs), precision);
  }
  return bytes;
}

int64_t Tile::registers() const {
  using Live = std::map<Value, int64_t>;
  const auto total = [&](const Live& values) {
    int64_t count = 0;
    for (const auto& [value, width] : values)
      count += width > 1 ? columns(width).registers() : 2 * width;
    return count;
  };
  int64_t accumulators = 0, most = 0;
  Live live;
  for (const Phase& phase : phases | std::views::reverse) {
    const Body* body = std::get_if<Body>(&phase);
    Live all = live;
    const int64_t after = total(live);
    for (const auto& [buffer, width] : writes_of(phase)) {
      // The sums of runs go to memory a few channels at a time.
      if (!std::holds_alternative<RunSums>(phase)) all[buffer] = width;
      live.erase(buffer);
      if (body != nullptr && width == 0)
        accumulators += ceil_div(body->space.channels, kWarpThreads);
    }
    for (const auto& [buffer, width] : reads_of(phase)) {
      all[buffer] = width;
      if (held.contains(buffer)) live[buffer] = width;
    }
    if (const auto* sum = std::get_if<PartialDot>(&phase))
      accumulators +=
          PartialDotShare(columns(sum->left_width), columns(sum->right_width)).registers(precision);
    most = std::max(most, body == nullptr ? total(all)
                                          : std::max(total(live), after) +
                                                arrays_of(*body, *this) *
                                                    columns(body->space.channels).registers() / 2);
  }
  return accumulators + most;
}

std::optional<Tile> make_tile(const Dataflow& flow, std::vector<Phase> phases, const Size& rows,
                              const Target& target) {
  Tile tile{.rows = rows, .phases = std::move(phases)};
  if (tile.phases.size() > kMostPhases || !hands_over_rows(flow, tile)) return std::nullopt;
  move_sums_forward(tile.phases);
  if (target.gpu && tile.phases.size() > 1 &&
      (tile.registers() > kTileRegisters || tile.shared_bytes() > tile_shared_bytes(target)))
    return std::nullopt;
  choose_blocks(flow, target, tile);
  return tile;
}

}  // namespace edgefuse::detail::loop
