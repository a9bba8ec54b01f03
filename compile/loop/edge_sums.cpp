#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include <edgefuse/compile/loop/edge_sums.h>

namespace edgefuse::detail::loop {
namespace {

using Factors = std::vector<Id>;

class EdgeSum {
 public:
  EdgeSum(BodyBuilder& builder, Id along, DType dtype, bool online)
      : b_(builder), along_(along), dtype_(dtype), online_(online) {}

  Id of(const Factors& terms) {
    Factors varying;
    for (const Id term : terms) collect_factors(term, varying);
    Factors fixed;
    const auto is_fixed = [&](Id id) { return !varies(id); };
    std::ranges::copy_if(varying, std::back_inserter(fixed), is_fixed);
    std::erase_if(varying, is_fixed);

    const Id sum = sum_of(varying);
    if (fixed.empty()) return sum;
    fixed.push_back(sum);
    // A row with no edges never reads its factors, which may be infinite there.
    return b_.unless_empty(multiply(fixed), 0);
  }

 private:
  const Instruction& at(Id id) const { return b_.body[id]; }
  bool varies(Id id) const { return (b_.body.axes[id] & kEdge) != 0; }
  bool calls(Id id, ScalarFn function) const { return b_.body.calls(id, function); }

  void collect_factors(Id product, Factors& factors) {
    constexpr size_t kMostFactors = 16;  // Repeated squaring would otherwise unfold without end.
    const bool negates = calls(product, ScalarFn::Neg);
    if (!(negates || calls(product, ScalarFn::Mul)) || !varies(product) ||
        factors.size() > kMostFactors) {
      factors.push_back(product);
      return;
    }
    if (negates) factors.push_back(b_.constant(-1, dtype_));
    for (const Id factor : Factors(at(product).arguments)) collect_factors(factor, factors);
  }

  // Those with one value for all channels go first, so that their product is taken once.
  Id multiply(Factors factors) {
    if (factors.empty()) return b_.constant(1, dtype_);
    std::ranges::stable_sort(factors, {}, [&](Id id) { return b_.body.axes[id] & kChannel; });
    return std::accumulate(factors.begin() + 1, factors.end(), factors.front(),
                           [&](Id a, Id b) { return b_.call(ScalarFn::Mul, dtype_, {a, b}); });
  }

  Id sum_of(Factors factors) {
    if (const std::optional<Id> late = only_late_factor(factors)) {
      Factors others = factors;
      std::erase(others, *late);
      if (is_shifted(*late) && holds_a_sum(at(*late).arguments[1]))
        return distributed(*late, others);
      if (online_ && is_softmax_weight(*late)) return online(*late, others);
    }
    return b_.reduce(Reducer::Sum, multiply(std::move(factors)), along_);
  }

  // The one that waits for more sweeps than any other.
  std::optional<Id> only_late_factor(const Factors& factors) const {
    if (factors.empty()) return std::nullopt;
    const auto sweeps = [&](Id id) { return b_.body.sweeps[id]; };
    const Id late = std::ranges::max(factors, {}, sweeps);
    if (std::ranges::count(factors, sweeps(late), sweeps) > 1) return std::nullopt;
    return late;
  }

  // Whether it is u − c, where only c waits for the latest sweep, and is the same for all edges.
  bool is_shifted(Id id) const {
    if (!calls(id, ScalarFn::Sub)) return false;
    const Id u = at(id).arguments[0];
    const Id c = at(id).arguments[1];
    return !varies(c) && b_.body.sweeps[c] > b_.body.sweeps[u];
  }

  // Distributing over u − c loses precision if they cancel. That costs nothing if c is a sum, which
  // is rounded anyway; but a maximum is exact.
  bool holds_a_sum(Id id) const {
    std::set<Id> seen;
    for (std::vector<Id> pending{id}; !pending.empty();) {
      const Instruction& instruction = at(pending.back());
      pending.pop_back();
      if (instruction.code == Code::Reduce) {
        if (instruction.reducer == Reducer::Sum && is_floating(instruction.dtype)) return true;
        continue;
      }
      for (const Id argument : instruction.arguments) {
        if (b_.body.sweeps[argument] == b_.body.sweeps[id] && seen.insert(argument).second)
          pending.push_back(argument);
      }
    }
    return false;
  }

  Id distributed(Id difference, const Factors& others) {
    const Factors parts = at(difference).arguments;
    const auto sum_with = [&](Id part) {
      Factors factors = others;
      factors.push_back(part);
      return of(factors);
    };
    return b_.call(ScalarFn::Sub, dtype_, {sum_with(parts[0]), sum_with(parts[1])});
  }

  bool is_softmax_weight(Id id) const {
    if (!calls(id, ScalarFn::Exp) || !is_shifted(at(id).arguments[0])) return false;
    const Factors& parts = at(at(id).arguments[0]).arguments;
    const bool one_an_edge = (b_.body.axes[parts[0]] & ~(kRow | kGroup)) == kEdge;
    return one_an_edge && is_largest(parts[1], parts[0]);
  }

  // Whether `shift` is the largest score, apart from the cases that selections treat specially.
  bool is_largest(Id shift, Id score) const {
    if (calls(shift, ScalarFn::Where)) {
      const Factors& choice = at(shift).arguments;
      return is_largest(choice[at(choice[1]).code == Code::Constant ? 2 : 1], score);
    }
    return at(shift).code == Code::Reduce && at(shift).reducer == Reducer::Max &&
           at(shift).arguments == Factors{score, along_};
  }

  Id online(Id weight, Factors others) {
    const Factors parts = at(at(weight).arguments[0]).arguments;
    const auto exp_of_difference = [&](Id a, Id b) {
      return b_.call(ScalarFn::Exp, dtype_, {b_.call(ScalarFn::Sub, dtype_, {a, b})});
    };
    const Id peak = b_.add({.code = Code::Peak, .dtype = dtype_, .arguments = {parts[0]}});
    others.push_back(exp_of_difference(parts[0], peak));
    const Id sum = b_.add(
        {.code = Code::Reduce, .dtype = dtype_, .arguments = {multiply(others), along_, peak}});
    // For a softmax this factor is 1, or 0 where there is nothing to weigh.
    const Id largest = b_.reduce(Reducer::Max, parts[0], along_);
    return b_.call(ScalarFn::Mul, dtype_, {exp_of_difference(largest, parts[1]), sum});
  }

  BodyBuilder& b_;
  Id along_;
  DType dtype_;
  bool online_;
};

}  // namespace

Id sum_over_edges(BodyBuilder& builder, Id term, Id along, bool online) {
  return EdgeSum(builder, along, builder.body[term].dtype, online).of({term});
}

}  // namespace edgefuse::detail::loop
