#pragma once

#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/trace/signature.h>

namespace edgefuse::detail {

/// Abandons a trace that depends on the value of a symbol. It is no std::exception, so that it
/// passes through the user's handlers.
struct RowsMustBeFixed {
  int64_t count = 0;
  std::string reason;
};

/// Makes the traced tensors and graphs that a function gets for its arguments, with a symbol for
/// each row count that varies, and the signature that goes with them. Rows that are as many as a
/// graph's nodes or edges, or as another tensor's rows, are taken to be the same rows.
class Placeholders {
 public:
  /// Counts with one of the values `fixed_counts` get no symbol.
  Placeholders(Builder& builder, const std::map<int64_t, std::string>& fixed_counts)
      : builder_(builder), fixed_counts_(fixed_counts) {}

  std::vector<Argument> for_arguments(const std::vector<Argument>& arguments,
                                      const std::vector<Variation>& variations);
  Edges for_derived(const Graph& placeholder_graph, const std::string& key,
                    const Derivation& derivation);
  /// Completes `fed`, and adds it to the dataflow.
  std::vector<Tensor> for_feed(TracedFeed fed);
  Signature signature() const;

  /// Throws RowsMustBeFixed if `rows` is a symbol.
  void fix(int64_t rows, const std::string& reason) const;
  /// The same, if this op cannot work on a varying number of rows.
  void check(const Call& call, const TensorType& result) const;
  /// The true count of the symbol to give up first: a tensor's own before nodes and edges, and of
  /// those, one that looks like a weight's.
  std::optional<int64_t> least_likely_to_vary() const;

 private:
  enum class Counts : uint8_t { Rows, Nodes, Edges };

  /// A count as it is now, and as the trace sees it.
  struct Size {
    Counts counts;
    int64_t now;
    int64_t traced;
  };

  struct TracedGraph {
    Graph placeholder_graph;
    Graph now;
    bool size_varies;
  };

  bool is_a_feature_size(int64_t count) const;
  int64_t new_symbol(Counts counts, int64_t expected, Device device);
  int64_t new_size(Counts counts, int64_t now, bool varies, Device device);
  /// That of a known size with this count, else a new one.
  int64_t shared_size(Counts counts, int64_t now, bool varies, Device device);
  Edges add_graph(Signature::GraphKind kind, const Edges& now, bool size_varies);
  Tensor add_tensor(const Tensor& now, size_t position, bool size_varies);

  Builder& builder_;
  const std::map<int64_t, std::string>& fixed_counts_;
  Signature signature_;
  std::vector<Size> sizes_;
  std::vector<TracedGraph> graphs_;
};

}  // namespace edgefuse::detail
