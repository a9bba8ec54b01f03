#include <algorithm>
#include <cmath>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/categories.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/unicode.h>

namespace edgefuse::detail {
namespace {

std::string usual_spelling(std::string_view name) {
  const bool is_a_float = name.find_first_of(".,") != std::string_view::npos;
  const std::optional<int64_t> whole = is_a_float ? whole_number(name) : std::nullopt;
  return whole ? std::to_string(*whole) : std::string(name);
}

std::string loose_key(std::string_view name) {
  const std::optional<int64_t> whole = whole_number(name);
  return whole ? std::to_string(*whole) : lowercase(name);
}

}  // namespace

Categories::Categories(const std::vector<std::string>& names, int version)
    : version_(version), names_(names) {
  for (int64_t place = 0; place < std::ssize(names); ++place) {
    places_.try_emplace(key_of(names[place]), place);
    exact_places_.try_emplace(names[place], place);
    const auto [entry, is_new] = respelt_places_.try_emplace(loose_key(names[place]), place);
    if (!is_new) entry->second = -1;
  }
}

// Short ones may be codes, such as Co and CO.
std::string Categories::key_of(std::string_view name) const {
  if (version_ > 1 && !is_ascii(name)) {
    const std::string whole = composed(name);
    const auto begins_a_letter = [](unsigned char byte) { return (byte & 0xc0U) != 0x80; };
    return std::ranges::count_if(whole, begins_a_letter) > 2 ? folded(whole) : whole;
  }
  return name.size() > 2 || truth_of(name) ? lowercase(usual_spelling(name)) : std::string(name);
}

bool Categories::add(std::string_view name) {
  const auto [entry, is_new] = places_.try_emplace(key_of(name), std::ssize(names_));
  if (is_new) names_.push_back(usual_spelling(name));
  return names_[entry->second] != name && names_[entry->second] != usual_spelling(name);
}

std::vector<std::string> Categories::sorted() const {
  std::vector<std::string> names;
  names.reserve(places_.size());
  for (const auto& [key, place] : places_) names.push_back(names_[place]);
  const auto value_of = [](const std::string& name) { return read_number(name).with_point; };
  if (std::ranges::none_of(names,
                           [&](const std::string& name) { return std::isnan(value_of(name)); }))
    std::ranges::stable_sort(names, {}, value_of);
  return names;
}

int64_t Categories::find(std::string_view name) const {
  if (const auto exact = exact_places_.find(name); exact != exact_places_.end())
    return exact->second;
  const auto entry = places_.find(key_of(name));
  return entry != places_.end() ? entry->second : -1;
}

int64_t Categories::find_respelt(std::string_view name) const {
  if (const int64_t place = find(name); place >= 0 || version_ == 1) return place;
  const auto entry = respelt_places_.find(loose_key(name));
  return entry != respelt_places_.end() ? entry->second : -1;
}

Spellings::Spellings(const Table& table, int column) {
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (cell.empty()) continue;
    texts.insert(cell, NodeIds::hash(cell));
    ++filled;
  }
}

bool hardly_repeat(int64_t values, int64_t cells) {
  constexpr int64_t kFewCells = 8;
  return (cells >= kFewCells && values == cells) || values > std::max(4 * kFewCells, cells / 2);
}

}  // namespace edgefuse::detail
