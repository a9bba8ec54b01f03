#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/sampling/in_edges.h>
#include <edgefuse/sampling/neighbor_loader.h>

namespace edgefuse {
namespace {

/// Makes batches 0, 1, ... on its own threads, a few ahead of those that have been taken.
class Prefetcher {
 public:
  Prefetcher(int64_t count, int threads, const std::function<NeighborBatch(int64_t)>& make)
      : ahead_(2 * threads), tasks_(count) {
    for (int64_t number = 0; number < count; ++number) {
      tasks_[number] = Task([&make, number] { return make(number); });
      results_.push_back(tasks_[number].get_future());
    }
    for (int i = 0; i < threads; ++i)
      workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  /// Throws what making it threw.
  NeighborBatch take() {
    std::unique_lock lock(mutex_);
    const size_t number = taken_++;
    lock.unlock();
    room_.notify_one();
    return results_[number].get();
  }

 private:
  using Task = std::packaged_task<NeighborBatch()>;

  void work(const std::stop_token& stop) {
    set_num_threads(1);
    for (;;) {
      std::unique_lock lock(mutex_);
      room_.wait(lock, stop, [&] { return begun_ < taken_ + ahead_; });
      if (stop.stop_requested() || begun_ == tasks_.size()) return;
      Task task = std::move(tasks_[begun_++]);
      lock.unlock();
      task();
    }
  }

  size_t ahead_;
  std::vector<Task> tasks_;
  std::vector<std::future<NeighborBatch>> results_;
  std::mutex mutex_;
  std::condition_variable_any room_;
  size_t begun_ = 0, taken_ = 0;
  std::vector<std::jthread> workers_;  // Last, so that they stop first.
};

}  // namespace

NeighborLoader::NeighborLoader(NeighborSampler sampler, const Tensor& seeds,
                               const LoaderOptions& options)
    : sampler_(std::move(sampler)),
      seeds_(tensor(detail::checked_nodes(seeds, INT32_MAX, "seed"))),
      options_(options) {
  if (options.batch_size < 1 || options.threads < 0) {
    fail("NeighborLoader: there cannot be batches of {} and {} threads", options.batch_size,
         options.threads);
  }
  options_.batch_size = std::min<int64_t>(options.batch_size, INT32_MAX);
}

int64_t NeighborLoader::num_batches() const {
  return detail::ceil_div(seeds_.numel(), options_.batch_size);
}

void NeighborLoader::for_each(int64_t epoch,
                              const std::function<void(const NeighborBatch&)>& use) const {
  const int64_t count = seeds_.numel();
  const Tensor dealt =
      options_.shuffle
          ? seeds_.rows(
                tensor(detail::stream_for(options_.seed, epoch, UINT64_MAX).permutation(count)))
          : seeds_;
  const std::function make = [&](int64_t number) {
    const int64_t first = number * options_.batch_size;
    return sampler_.sample(dealt.slice(0, first, std::min(count, first + options_.batch_size)),
                           epoch * num_batches() + number);
  };
  Prefetcher prefetcher(num_batches(), options_.threads, make);
  for (int64_t number = 0; number < num_batches(); ++number)
    use(options_.threads > 0 ? prefetcher.take() : make(number));
}

}  // namespace edgefuse
