#include <algorithm>
#include <cstring>

#include <edgefuse/compile/program/capacities.h>
#include <edgefuse/compile/run/capture.h>
#include <edgefuse/compile/serve/request_runner.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostBuckets = 32;
// Kernels write a result up to this size straight to the host, which saves a copy's launch.
constexpr int64_t kMostBytesWrittenToTheHost = int64_t{1} << 18;

class ThreadLimit {
 public:
  explicit ThreadLimit(int threads) { set_num_threads(threads); }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() { set_num_threads(previous_); }

 private:
  int previous_ = num_threads();
};

struct Leave {
  void operator()(GpuQueue* queue) const { queue->leave(); }
};

/// Sends this thread's work to `queue`, if there is one, while the result lives.
std::unique_ptr<GpuQueue, Leave> entered(GpuQueue* queue) {
  if (queue != nullptr) queue->enter();
  return std::unique_ptr<GpuQueue, Leave>(queue);
}

}  // namespace

RequestRunner::RequestRunner(std::shared_ptr<const ServedModel> served,
                             const ContextOptions& options)
    : served_(std::move(served)),
      options_(options),
      queue_(served_->program.device.is_cuda() ? GpuQueue::make(options.stream) : nullptr),
      fault_(queue_ ? queue_->allocate_pinned(sizeof(Fault)) : nullptr),
      executor_(served_->program, reinterpret_cast<Fault*>(fault_.get())),
      host_executor_(served_->on_the_host),
      graphs_(*served_),
      arrays_(served_->ports.size()),
      contents_(served_->slots.size()) {
  if (options.threads < 1)
    fail("a Predictor's context needs at least 1 thread, not {}", options.threads);
}

RequestRunner::~RequestRunner() {
  try {
    wait();
  } catch (const Error& error) {
    warn(error.what());
  }
}

void RequestRunner::wait() {
  if (!std::exchange(in_flight_, false)) return;
  queue_->wait();
  scratch_.clear();
  throw_if_faulted(*reinterpret_cast<Fault*>(fault_.get()));
}

void RequestRunner::run(const Request& request, const ArrayView& out) {
  if (served_->graphs.empty())
    fail("this predictor is of an exported model, so its requests name their arrays");
  has_results_ = false;
  arrays_ = {request.x, request.edge_weight, request.edge_attr, out};
  served_->check_unchanged();
  check_request(*served_, request, arrays_);
  if (request.x.rows == 0) return;
  wait();  // The last request may still be reading the slots.
  counts_ = graphs_.begin(request.x.rows, fetched(request.sources, 0), fetched(request.targets, 1));
  serve();
}

void RequestRunner::run(std::span<const NamedArray> inputs, std::span<const NamedArray> results) {
  has_results_ = false;
  served_->check_unchanged();
  wait();
  take_named_arrays(*served_, inputs, results, arrays_, counts_);
  serve();
  has_results_ = true;
}

ArrayView RequestRunner::result(std::string_view name) const {
  if (!has_results_)
    fail("result: the last request failed, or there has been none with named arrays");
  for (int slot = served_->first_result; slot < served_->callers_slots(); ++slot) {
    if (served_->ports[slot].name == name) return arrays_[slot];
  }
  fail("the model has no result {}", in_quotes(name));
}

void RequestRunner::serve() {
  const ThreadLimit limit(options_.threads);
  if (!served_->holds_for(counts_)) return run_eagerly();
  bool copies = false, is_on_the_gpu = false;
  for (int slot = 0; slot < served_->callers_slots(); ++slot) {
    const bool is_used = slot >= served_->first_result || served_->slots[slot].is_read;
    copies = copies || (is_used && !is_used_in_place(slot));
    is_on_the_gpu = is_on_the_gpu || (arrays_[slot].rows > 0 && arrays_[slot].device.is_cuda());
  }
  Bucket& bucket = bucket_for(copies);
  build_graphs(bucket);

  const auto scope = entered(queue_.get());
  in_flight_ = queue_ != nullptr;
  place_arrays(bucket);
  if (served_->program.target.gpu && !is_on_the_gpu) {
    replay(bucket);
  } else {
    launch(bucket, counts_, served_->counts_on_the_gpu);
  }
  deliver(bucket);
}

ArrayView RequestRunner::fetched(const ArrayView& endpoints, size_t which) {
  if (!endpoints.device.is_cuda() || endpoints.rows == 0) return endpoints;
  std::vector<std::byte>& room = fetched_[which];
  const size_t bytes = ((endpoints.rows - 1) * endpoints.row_stride + 1) * size_of(endpoints.dtype);
  if (room.size() < bytes) room.resize(std::max(bytes, 2 * room.size()));
  queue_->copy(room.data(), endpoints.data, bytes);
  queue_->wait();
  ArrayView on_host = endpoints;
  on_host.data = room.data();
  return on_host;
}

// Kernels may read a first row even of an array that has none.
bool RequestRunner::is_used_in_place(int slot) const {
  const ArrayView& view = arrays_[slot];
  return bytes_of(view) > 0 && view.device.is_cuda() == served_->program.target.gpu &&
         is_aligned_for_kernels(view.data) && is_contiguous(view) &&
         view.dtype == served_->slots[slot].type.dtype;
}

void RequestRunner::build_graphs(const Bucket& bucket) {
  if (!served_->graphs.empty()) graphs_.fill(bucket);
  const Program& program = served_->program;
  for (size_t count = 0; count < program.counts.size(); ++count)
    *bucket.on_host<int64_t>(served_->count_slots[count]) = program.counts[count].at(counts_);
  set_bounds(served_->on_the_host, counts_);
  host_executor_.run({.addresses = bucket.host_addresses, .counts = counts_});
  set_bounds(program, counts_);
}

Bucket& RequestRunner::bucket_for(bool copies) {
  capacities_ = counts_;
  for (int64_t& capacity : capacities_) capacity = capacity_for(capacity);
  set_bounds(served_->on_the_host, capacities_);
  set_bounds(served_->program, capacities_);
  if (!capacities_.empty() && std::ranges::max(capacities_) >= INT32_MAX)
    fail("with its self loops and padding the graph has {} edges; the limit is {}",
         std::ranges::max(capacities_), INT32_MAX - 1);
  // The CPU launches exact sizes, so there one bucket grows to serve all.
  if (!served_->program.target.gpu && !recent_.empty()) {
    std::ranges::transform(capacities_, recent_.front().plan.capacities, capacities_.begin(),
                           std::ranges::max);
    copies = copies || recent_.front().holds_copies;
  }
  const auto found = std::ranges::find_if(recent_, [&](const Bucket& bucket) {
    return bucket.plan.capacities == capacities_ && bucket.holds_copies == copies;
  });
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
    return recent_.front();
  }
  if (recent_.size() == (served_->program.target.gpu ? kMostBuckets : 1)) recent_.pop_back();
  return recent_.emplace_front(*served_, capacities_, copies, queue_.get());
}

void RequestRunner::place_arrays(Bucket& bucket) {
  for (int slot = served_->callers_slots(); slot < std::ssize(contents_); ++slot) {
    const auto& [type, is_read] = served_->slots[slot];
    const int64_t elements = type.shape.rows().at(counts_) * type.shape.width();
    contents_[slot] = std::span(bucket.on_host(slot), is_read ? elements * size_of(type.dtype) : 0);
  }
  for (size_t buffer = 0; buffer < bucket.addresses.size(); ++buffer) {
    const int slot = served_->slot_of[buffer];
    if (slot < 0 || slot >= served_->callers_slots()) continue;
    contents_[slot] = {};
    if (is_used_in_place(slot)) {
      bucket.addresses[buffer] = memory_of(arrays_[slot]);
    } else if (slot >= served_->first_result) {
      bucket.addresses[buffer] = place_result(bucket, slot);
    } else if (served_->slots[slot].is_read) {
      bucket.addresses[buffer] = place_input(bucket, slot);
    }
  }
  bucket.send(contents_);
}

void* RequestRunner::place_input(const Bucket& bucket, int slot) {
  const ArrayView& view = arrays_[slot];
  const DType dtype = served_->slots[slot].type.dtype;
  if (bytes_of(view) == 0) return bucket.on_device(slot);
  if (view.device.is_cuda()) {
    queue_->copy(bucket.on_device(slot), view.data, bytes_of(view));
  } else if (view.dtype == dtype && is_contiguous(view)) {
    contents_[slot] = std::span(static_cast<const std::byte*>(view.data), bytes_of(view));
  } else {
    convert_integers(view, served_->ports[slot].name, dtype, bucket.on_host(slot));
    contents_[slot] = std::span(bucket.on_host(slot), view.rows * view.columns * size_of(dtype));
  }
  return bucket.on_device(slot);
}

void* RequestRunner::place_result(const Bucket& bucket, int slot) const {
  const Buffer& buffer =
      served_->program.buffers[served_->result_buffers[slot - served_->first_result]];
  const bool is_small = buffer.bytes(bucket.plan.capacities) <= kMostBytesWrittenToTheHost;
  const bool is_for_the_gpu = arrays_[slot].rows > 0 && arrays_[slot].device.is_cuda();
  return !is_for_the_gpu && (is_small || !queue_) ? bucket.reachable(slot) : bucket.on_device(slot);
}

void RequestRunner::launch(Bucket& bucket, Counts& counts, bool padded) {
  std::optional<RetainAllocations> retain;
  if (queue_) retain.emplace(scratch_);
  executor_.run({.addresses = bucket.addresses, .counts = counts, .is_padded = padded});
}

void RequestRunner::replay(Bucket& bucket) {
  if (bucket.replay) return bucket.replay();
  // The first run is never captured: it lets libraries start up, which a capture may not allow.
  launch(bucket, capacities_, /*padded=*/true);
  if (queue_)
    bucket.replay = executor_.capture(
        {.addresses = bucket.addresses, .counts = capacities_, .is_padded = true});
}

void RequestRunner::deliver(const Bucket& bucket) {
  for (const auto& [domain, buffer] : served_->read_back) {
    if (queue_) queue_->copy(&counts_[domain], bucket.addresses[buffer], sizeof(int64_t));
    if (!queue_) counts_[domain] = *static_cast<const int64_t*>(bucket.addresses[buffer]);
  }
  if (queue_ && !served_->read_back.empty()) queue_->wait();
  const auto computed = [&](int slot) {
    return bucket.addresses[served_->result_buffers[slot - served_->first_result]];
  };
  bool waits = !options_.stream || served_->may_fault;
  for (int slot = served_->first_result; slot < served_->callers_slots(); ++slot) {
    ArrayView& out = arrays_[slot];
    if (out.data == nullptr) {
      const auto [rows, columns] = as_a_matrix(served_->ports[slot].shape, counts_);
      out = on_the_host(bucket.reachable(slot), served_->slots[slot].type.dtype, rows, columns);
    }
    waits = waits || !out.device.is_cuda();
    if (bytes_of(out) > 0 && computed(slot) != out.data && computed(slot) != bucket.reachable(slot))
      queue_->copy(memory_of(out), computed(slot), bytes_of(out));
  }
  if (waits) wait();
  for (int slot = served_->first_result; slot < served_->callers_slots(); ++slot) {
    const ArrayView& out = arrays_[slot];
    if (computed(slot) != out.data && computed(slot) == bucket.reachable(slot))
      std::memcpy(memory_of(out), computed(slot), bytes_of(out));
  }
}

void RequestRunner::run_eagerly() {
  if (queue_) queue_->wait();
  const Device device = served_->program.device;
  const NoGrad no_grad;
  std::vector<Argument> arguments;
  for (int slot = 0; slot < served_->first_result; ++slot) {
    const TensorType& type = served_->slots[slot].type;
    const Shape shape = type.shape.at(counts_);
    arguments.emplace_back(
        type.shape.width() == 0 ? Tensor()
        : bytes_of(arrays_[slot]) == 0
            ? empty(shape, {type.dtype, device})
            : borrowed(arrays_[slot]).clone().to(device).to(type.dtype).reshape(shape));
  }
  if (!served_->graphs.empty()) arguments.emplace_back(graphs_.graph().to(device));
  eager_results_ = served_->body(arguments);
  for (int slot = served_->first_result; slot < served_->callers_slots(); ++slot) {
    ArrayView& out = arrays_[slot];
    Tensor& result = eager_results_[slot - served_->first_result];
    result = result.to(out.device).contiguous();
    if (out.data != nullptr) {
      borrowed(out).assign(result.reshape({out.rows, out.columns}));
      continue;
    }
    const auto [rows, columns] = as_a_matrix(result.shape(), {});
    out = on_the_host(address(result), result.dtype(), rows, columns);
  }
  device.synchronize();
}

}  // namespace edgefuse::detail
