#include <algorithm>
#include <map>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/size.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {

using detail::Domain;

Size::Size(const Domain& domain) : Size(Terms{{1, {domain}}}) {}

Size::Size(Terms terms) {
  std::map<std::vector<int>, Term> merged;
  for (Term& term : terms) {
    std::ranges::sort(term.domains, {}, &Domain::number);
    std::vector<int> numbers(term.domains.size());
    std::ranges::transform(term.domains, numbers.begin(), &Domain::number);
    merged.try_emplace(numbers, Term{0, term.domains}).first->second.coefficient +=
        term.coefficient;
  }
  terms.clear();
  for (const auto& [numbers, term] : merged) {
    if (numbers.empty()) constant_ = term.coefficient;
    if (!numbers.empty() && term.coefficient != 0) terms.push_back(term);
  }
  if (!terms.empty()) terms_ = std::make_shared<Terms>(std::move(terms));
}

Size::Terms Size::all_terms() const {
  Terms terms = varies() ? *terms_ : Terms();
  terms.push_back({constant_, {}});
  return terms;
}

int64_t Size::read_in_a_trace() const {
  if (detail::Recorder* recorder = detail::active_recorder()) recorder->read(*this);
  fail("the size {} varies in a compiled function, and has no value outside it", name());
}

Size Size::plus(const Size& other) const {
  Terms terms = all_terms();
  for (const Term& term : other.all_terms()) terms.push_back(term);
  return Size(std::move(terms));
}

Size Size::times(const Size& other) const {
  Terms terms;
  for (const Term& a : all_terms()) {
    for (Term b : other.all_terms()) {
      b.coefficient *= a.coefficient;
      for (const Domain& domain : a.domains) b.domains.push_back(domain);
      terms.push_back(std::move(b));
    }
  }
  return Size(std::move(terms));
}

bool Size::has_the_terms_of(const Size& other) const {
  return varies() && other.varies() &&
         std::ranges::equal(*terms_, *other.terms_, [](const Term& a, const Term& b) {
           return a.coefficient == b.coefficient &&
                  std::ranges::equal(a.domains, b.domains, {}, &Domain::number, &Domain::number);
         });
}

template <class CountOf>
int64_t Size::evaluate(const CountOf& count_of) const {
  int64_t total = constant_;
  if (!varies()) return total;
  for (const Term& term : *terms_) {
    int64_t product = term.coefficient;
    for (const Domain& domain : term.domains) product *= count_of(domain);
    total += product;
  }
  return total;
}

int64_t Size::expected() const {
  return evaluate([](const Domain& domain) { return domain.expected; });
}

std::optional<int64_t> Size::now() const {
  bool known = true;
  const int64_t count = evaluate([&](const Domain& domain) {
    known = known && domain.now;
    return domain.now.value_or(0);
  });
  return known ? std::optional(count) : std::nullopt;
}

int64_t Size::at(std::span<const int64_t> counts) const {
  return evaluate([&](const Domain& domain) { return counts[domain.number]; });
}

const Domain* Size::domain() const {
  if (!varies() || constant_ != 0 || terms_->size() > 1) return nullptr;
  const Term& term = terms_->front();
  return term.coefficient == 1 && term.domains.size() == 1 ? term.domains.data() : nullptr;
}

std::vector<Domain> Size::domains() const {
  std::vector<Domain> all;
  evaluate([&](const Domain& domain) { return all.emplace_back(domain).expected; });
  return all;
}

Size Size::substituted(const std::function<Size(const Domain&)>& size_of) const {
  if (!varies()) return *this;
  Size total;
  for (const Term& term : all_terms()) {
    Size product = term.coefficient;
    for (const Domain& domain : term.domains) product = product * size_of(domain);
    total = total + product;
  }
  return total;
}

std::optional<Size> Size::divided_by(const Size& divisor) const {
  if (divisor == 0) return std::nullopt;
  Size quotient = constant_ / (divisor.varies() ? 1 : divisor.constant_);
  if (varies() && divisor.varies()) {
    quotient = terms_->front().coefficient / divisor.terms_->front().coefficient;
  } else if (varies()) {
    Terms terms = all_terms();
    for (Term& term : terms) term.coefficient /= divisor.constant_;
    quotient = Size(std::move(terms));
  }
  return quotient * divisor == *this ? std::optional(quotient) : std::nullopt;
}

std::string Size::name() const {
  if (!varies()) return std::to_string(constant_);
  std::string text;
  for (const Term& term : all_terms()) {
    if (term.coefficient == 0) continue;
    if (!text.empty()) text += " + ";
    if (term.coefficient != 1 || term.domains.empty()) text += std::to_string(term.coefficient);
    for (const Domain& domain : term.domains)
      text += (text.empty() || text.back() == ' ' ? "n" : " n") + std::to_string(domain.number);
  }
  return text;
}

std::vector<std::vector<int64_t>> Size::as_numbers() const {
  std::vector<std::vector<int64_t>> terms;
  for (const Term& term : all_terms()) {
    if (term.coefficient == 0 && varies()) continue;
    terms.push_back({term.coefficient});
    for (const Domain& domain : term.domains) terms.back().push_back(domain.number);
  }
  return terms;
}

std::string to_string(const Size& size) {
  const std::optional<int64_t> count = size.now();
  return count ? std::to_string(*count) : size.name();
}

}  // namespace edgefuse
