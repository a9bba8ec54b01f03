#pragma once

#include <edgefuse/compile/options.h>
#include <edgefuse/compile/trace/row_domains.h>
#include <edgefuse/compile/trace/signature.h>

namespace edgefuse::detail {

/// Makes the traced tensors and graphs that a function gets for its arguments, and the signature
/// that goes with them.
class Placeholders {
 public:
  Placeholders(Builder& builder, RowDomains& domains, const CompileOptions& options)
      : builder_(builder), domains_(domains), options_(options) {}

  std::vector<Argument> for_arguments(const std::vector<Argument>& arguments,
                                      const std::vector<Variation>& variations);
  Edges for_derived(const Graph& placeholder_graph, const std::string& key,
                    const Derivation& derivation);
  /// Completes `fed`, and adds it to the dataflow.
  std::vector<Tensor> for_feed(TracedFeed fed);

  /// Whether it stands for an argument, or for what was derived from one outside the program.
  bool made(const Graph& graph) const;
  Signature signature() const;
  /// The row counts that were to vary, and why they cannot.
  const std::map<int64_t, std::string>& fixed_counts() const { return fixed_counts_; }

 private:
  struct TracedGraph {
    Graph placeholder_graph;
    Graph now;
    bool size_varies;
  };

  TracedSize size_for(int64_t now, bool varies, Device device, bool is_of_a_graph);
  Edges add_graph(Signature::GraphKind kind, const Edges& now, bool size_varies);
  Tensor add_tensor(const Tensor& now, size_t position, bool size_varies);
  void name_sizes(Signature::TensorKind& kind, const std::vector<std::string>& names);

  Builder& builder_;
  RowDomains& domains_;
  const CompileOptions& options_;
  std::map<std::string, Size> named_;
  Signature signature_;
  std::vector<TracedGraph> graphs_;
  std::map<int64_t, std::string> fixed_counts_;
};

}  // namespace edgefuse::detail
