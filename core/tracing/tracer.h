#pragma once

#include <edgefuse/core/graph/membership.h>
#include <edgefuse/core/primitives/primitive.h>
#include <edgefuse/core/tracing/feed.h>

namespace edgefuse::detail {

using Derivation = std::function<Edges(const Graph&)>;

/// Builds graphs and memberships past their public checks, for tracers and samplers.
struct Unchecked {
  /// The endpoints must be known to be valid, or be placeholders for valid ones.
  static Graph graph(const Tensor& sources, const Size& num_sources, const Tensor& targets,
                     const Size& num_targets, bool bipartite);
  static Membership membership(const Graph& nodes_to_graphs);
  /// Repeats, for a true graph, what a trace derived from a placeholder.
  static Edges derive(const Graph& graph, const std::string& key, const Derivation& derivation);
  /// Gives a graph the result of a derivation that cannot run on it.
  static void remember(const Graph& graph, const std::string& key, const Edges& derived);
};

/// While a thread has a recorder, its ops go there and nothing runs.
class Recorder {
 public:
  virtual ~Recorder() = default;
  virtual Tensor record(const Call& call, const TensorType& result) = 0;

  // Of sizes that vary. Where the trace so far took too much freedom, they throw to start it again.
  /// It is about to become a number, so this never returns.
  virtual void read(const Size& size) = 0;
  /// An op needs them to be equal. It returns only if they are not.
  virtual void equate(const Size& a, const Size& b) = 0;
  /// It returns only if the size is not 0.
  virtual void assume_not_zero(const Size& size) = 0;
  /// A new domain, which an op counts, and which has at most `bound` rows.
  virtual Size counted_rows(const Size& bound, Device device) = 0;
};

/// The recorder of a user's function, which takes its side effects too.
class Tracer : public Recorder {
 public:
  virtual void assign(const Tensor& target, const Tensor& value) = 0;

  /// Makes a traced tensor one to differentiate by.
  virtual void make_variable(const Tensor& tensor) = 0;
  /// The tensors whose grad() a backward pass from `output` adds to.
  virtual std::vector<Tensor> leaves_of(const Tensor& output) = 0;
  virtual std::vector<Tensor> gradients(const Tensor& output, const std::vector<Tensor>& inputs,
                                        bool create_graph) = 0;
  virtual Tensor grad_of(const Tensor& leaf) = 0;
  virtual void set_grad(const Tensor& leaf, const Tensor& gradient) = 0;

  /// A module's training flag is about to be read, or written.
  virtual void flag_read(const std::shared_ptr<bool>& flag) = 0;
  virtual void flag_written(const std::shared_ptr<bool>& flag) = 0;
  /// From now on ops come from the module of this name. Returns the name until now.
  virtual std::string enter_module(const std::string& name) = 0;

  /// Traces `function` so that a backward pass keeps none of the values that it makes.
  virtual Tensor recomputed(const std::function<Tensor()>& function) = 0;

  /// What `select` gives, or gave for a mask that was computed alike, so that both have the same
  /// rows.
  virtual Tensor selection(const Tensor& mask, const std::function<Tensor()>& select) = 0;

  /// Graph::derive, of a traced graph.
  virtual Edges derive(const Graph& graph, const std::string& key,
                       const Derivation& derivation) = 0;

  /// Whether all that is derived from this graph must go that way, and not become ops of the trace.
  virtual bool derives_outside(const Graph& graph) const = 0;
  /// The outputs of `feed`, whose rows are new domains. With `draws`, it counts as a random op.
  virtual std::vector<Tensor> feed(const std::shared_ptr<const Feed>& feed, const Inputs& inputs,
                                   bool draws) = 0;
};

/// This thread's recorder, or null.
Recorder* active_recorder();
/// The same, if it is a tracer.
Tracer* active_tracer();

/// Sets this thread's recorder for a scope. Null suspends tracing.
class TraceScope {
 public:
  explicit TraceScope(Recorder* recorder);
  TraceScope(const TraceScope&) = delete;
  TraceScope& operator=(const TraceScope&) = delete;
  ~TraceScope();

 private:
  Recorder* previous_;
};

/// Throws while tracing, saying that `action` cannot be compiled and what to do `instead`.
void refuse_while_tracing(std::string_view action, std::string_view instead);

}  // namespace edgefuse::detail
