#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <edgefuse/core/device.h>

namespace edgefuse {
namespace detail {

/// A set of rows, such as a batch's nodes, whose count may differ in each call of a compiled
/// function. Two domains are never the same, even while their counts are.
struct Domain {
  int number = 0;        ///< Its identity within a trace.
  int64_t expected = 0;  ///< A likely count, to choose plans and schedules by.
  /// Its count in the call that is being traced. None if only the device will learn it.
  std::optional<int64_t> now;
  Device device;
};

}  // namespace detail

/// A count of rows. In a compiled function it may vary from call to call: see num_rows().
class Size {
 public:
  Size() = default;
  template <std::integral T>
  Size(T count) : constant_(static_cast<int64_t>(count)) {}  // NOLINT(google-explicit-constructor)

  bool varies() const { return terms_ != nullptr; }
  /// As a number. A compiled function that reads one which varies is compiled for each value.
  int64_t fixed() const { return varies() ? read_in_a_trace() : constant_; }

  // Joining rows adds sizes, and pairing them multiplies them.
  friend Size operator+(const Size& a, const Size& b) {
    return a.varies() || b.varies() ? a.plus(b) : Size(a.constant_ + b.constant_);
  }
  friend Size operator*(const Size& a, const Size& b) {
    return a.varies() || b.varies() ? a.times(b) : Size(a.constant_ * b.constant_);
  }
  friend Size operator-(const Size& a, const Size& b) { return a + b * -1; }
  /// Whether they are equal in every call.
  friend bool operator==(const Size& a, const Size& b) {
    return a.constant_ == b.constant_ && (a.terms_ == b.terms_ || a.has_the_terms_of(b));
  }

  // The rest is for the compiler.
  explicit Size(const detail::Domain& domain);

  int64_t expected() const;
  /// Its value in the call that is being traced, if the host knows that.
  std::optional<int64_t> now() const;
  /// Its value, given a count for each domain.
  int64_t at(std::span<const int64_t> counts) const;
  /// Null unless it is the count of one domain, and no more.
  const detail::Domain* domain() const;
  std::vector<detail::Domain> domains() const;
  Size substituted(const std::function<Size(const detail::Domain&)>& size_of) const;
  /// The quotient, if that is whole in every call.
  std::optional<Size> divided_by(const Size& divisor) const;
  /// As in "n0 + 2 n1". Equal sizes have equal names.
  std::string name() const;
  /// Its terms: each is a coefficient, and then the numbers of the domains that it multiplies.
  std::vector<std::vector<int64_t>> as_numbers() const;

 private:
  /// A multiple of a product of domains' counts.
  struct Term {
    int64_t coefficient = 1;
    std::vector<detail::Domain> domains;
  };
  using Terms = std::vector<Term>;

  explicit Size(Terms terms);
  Terms all_terms() const;
  int64_t read_in_a_trace() const;
  Size plus(const Size& other) const;
  Size times(const Size& other) const;
  bool has_the_terms_of(const Size& other) const;
  template <class CountOf>
  int64_t evaluate(const CountOf& count_of) const;

  int64_t constant_ = 0;
  std::shared_ptr<const Terms> terms_;  ///< Sorted by their domains, and null if there are none.
};

/// Its count in the present call, or its name if only the device knows that.
std::string to_string(const Size& size);

}  // namespace edgefuse
