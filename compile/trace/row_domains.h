#pragma once

#include <map>

#include <edgefuse/compile/ir/builder.h>

namespace edgefuse::detail {

/// What earlier attempts at a trace have learned. Each size of an argument begins as a domain of
/// its own, and loses that freedom only where an op needs it to.
struct Restrictions {
  struct Rule {
    Size size;  ///< What takes the domain's place: a number, or other domains.
    std::string reason;
  };
  std::map<int, Rule> of_domain;
  /// Whether self loops are edited outside the program, because the host needs the result.
  bool derives_outside = false;
};

/// Abandons a trace, once its restrictions have grown. It is no std::exception, so that it passes
/// through the user's handlers.
struct TraceAgain {};

/// A size of an argument as a trace sees it, and why it is not free, if it is not.
struct TracedSize {
  Size size;
  std::string reason;
};

/// Makes one trace's domains, and answers what ops ask of them.
class RowDomains {
 public:
  RowDomains(Builder& builder, Restrictions& restrictions)
      : builder_(builder), restrictions_(restrictions) {}

  /// Gives the most nodes or rows that any argument has now, before any domain is made.
  void set_scale(int64_t most_rows);
  TracedSize given(int64_t now, Device device, bool is_of_a_graph);
  Size counted(const Size& bound, Device device);
  Size fed(int64_t capacity, Device device);

  // See Recorder. A reason is what follows "because".
  [[noreturn]] void fix(const Size& size, const std::string& reason, const std::string& module);
  void equate(const Size& a, const Size& b);
  void assume_not_zero(const Size& size);

  bool derives_outside() const { return restrictions_.derives_outside; }
  /// Starts again with derives_outside(), unless that can change nothing.
  void try_deriving_outside();
  const std::vector<TracedSize>& not_zero() const { return not_zero_; }

 private:
  Size add(Domain domain, RowDomain facts);
  Size resolved(const Size& size) const;
  bool is_counted_by_an_op(const Size& size) const;

  Builder& builder_;
  Restrictions& restrictions_;
  int64_t most_rows_ = 1, scale_ = 1;
  std::vector<TracedSize> not_zero_;
};

}  // namespace edgefuse::detail
