#pragma once

#include <list>

#include <edgefuse/compile/options.h>
#include <edgefuse/compile/program.h>

namespace edgefuse::detail {

/// All that changes as a program runs: its arena and its captures. One thread at a time uses it.
class Context {
 public:
  Context(std::shared_ptr<const Program> program, Mode mode);

  const Program& program() const { return *program_; }
  int64_t captures_made() const { return captures_made_; }

  /// Runs once, given a tensor for each source that the program uses. The results own their
  /// memory: a later call reuses it only once they have been released.
  std::vector<Tensor> run(std::vector<Tensor> sources);

 private:
  using Storages = std::vector<std::shared_ptr<Storage>>;

  /// A CUDA graph has its addresses built in, those of its results too.
  struct Capture {
    std::vector<const void*> addresses;
    Storages results;
    bool lends_results = true;  ///< If not, callers get copies.
    std::function<void()> replay;
  };

  void stage(std::vector<Tensor>& sources);
  Storages allocate_results() const;
  std::vector<Tensor> as_tensors(const Storages& results) const;
  Capture& capture_for(const std::vector<Tensor>& sources);
  void launch(const Step& step, const std::vector<Tensor>& sources, const Storages& results) const;

  std::shared_ptr<const Program> program_;
  bool captures_;
  bool warm_ = false;
  std::shared_ptr<Storage> arena_;
  std::vector<Tensor> staged_;  ///< Where sources are copied if they cannot be read in place.
  std::list<Capture> recent_;   ///< The latest used first.
  int64_t captures_made_ = 0;
};

/// The numbers of the sources that a program reads or writes.
std::vector<int> sources_used(const Program& program);

}  // namespace edgefuse::detail
