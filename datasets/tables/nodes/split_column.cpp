#include <algorithm>
#include <map>
#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/nodes/split_column.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

constexpr int kTrain = 0, kVal = 1, kTest = 2, kNoPart = 3;
constexpr std::string_view kNoSplitAdvice =
    "--split none makes the column a feature, and --ignore leaves it out";

using Parts = std::array<std::vector<int64_t>, kNoPart + 1>;
using Masks = std::array<std::optional<int>, kNoPart>;

// The part that a cell or a mask's name means: "Test", "is_test" or "test set".
std::optional<int> part_named(std::string_view text) {
  static const std::map<std::string, int> parts{
      {"train", kTrain},      {"training", kTrain}, {"val", kVal},      {"valid", kVal},
      {"validate", kVal},     {"validation", kVal}, {"dev", kVal},      {"test", kTest},
      {"testing", kTest},     {"unused", kNoPart},  {"other", kNoPart}, {"unlabeled", kNoPart},
      {"unlabelled", kNoPart}};
  if (means_missing(text)) return kNoPart;
  std::string word;
  for (const std::string& part : words_of(text)) {
    if (!is_one_of(part, {"is", "in", "for", "use", "set", "split", "flag", "idx", "node", "nodes",
                          "data", "sample"}))
      word += part;
  }
  for (const std::string_view ending : {"mask", "set"}) {
    if (word.ends_with(ending)) word.erase(word.size() - ending.size());
  }
  const auto entry = parts.find(word.starts_with("is") ? word.substr(2) : word);
  return entry != parts.end() ? std::optional(entry->second) : std::nullopt;
}

// Empty if there are more than a split could have.
std::set<std::string_view> few_values(const Table& table, int column) {
  constexpr size_t kMostValues = 12;
  std::set<std::string_view> values;
  for (int64_t row = 0; row < table.rows(); ++row) {
    if (!means_missing(table.cell(row, column))) values.insert(table.cell(row, column));
    if (values.size() > kMostValues) return {};
  }
  return values;
}

bool holds_flags(const Table& table, int column) {
  const std::set<std::string_view> values = few_values(table, column);
  return !values.empty() && std::ranges::all_of(values, [](std::string_view value) {
    return truth_of(value) || (whole_number(value).value_or(2) | 1) == 1;
  });
}

// Names such as "set" may be a feature's too, so the first cell must show it.
bool has_a_usual_split_name(const Table& table, int column) {
  const std::string name = plain_name(table.name(column));
  return name == "split" ||
         (is_one_of(name, {"set", "subset", "partition", "fold", "mask", "dataset"}) &&
          part_named(table.cell(0, column)).value_or(kNoPart) != kNoPart);
}

bool has_a_usual_mask_name(const Table& table, int column) {
  return is_one_of(plain_name(table.name(column)),
                   {"trainmask", "valmask", "validmask", "testmask"});
}

/// The columns that say which part a node is in.
struct SplitColumns {
  std::vector<int> named;  ///< Their cells name the parts.
  Masks masks;
};

SplitColumns find_split(const Columns& columns, const LoadOptions& options, bool has_labels) {
  const Table& table = columns.table();
  SplitColumns found;
  std::optional<int> doubtful;
  std::set<std::optional<int>> features;
  for (const std::string& name : options.columns.features) features.insert(table.find(name));
  for (const int column : columns.free_columns()) {
    const std::string name = table.name(column);
    // Version 1 knew a split only by its name. Nor is a column that the user gave a use one.
    const bool goes_by_name =
        options.version == 1 || table.is_among(column, options.columns.ignore) ||
        table.is_among(column, options.columns.categorical) || features.contains(column);
    const int part = part_named(name).value_or(kNoPart);
    if (has_a_usual_split_name(table, column) || (!goes_by_name && holds_a_split(table, column))) {
      found.named.insert(plain_name(name) == "split" ? found.named.begin() : found.named.end(),
                         column);
    } else if (has_a_usual_mask_name(table, column) ||
               (!goes_by_name && part != kNoPart && holds_flags(table, column))) {
      if (part != kNoPart && (!found.masks[part] || has_a_usual_mask_name(table, column)))
        found.masks[part] = column;
    } else if (!goes_by_name && has_a_word(name, {"split", "splits"})) {
      if (const size_t values = few_values(table, column).size(); values == 2 || values == 3)
        doubtful = column;
    }
  }
  if (options.version == 1 || !has_labels) return found;
  if (found.named.size() > 1 && plain_name(table.name(found.named[0])) != "split") {
    fail("{} and {} both hold a split: choose one with --split",
         in_quotes(table.name(found.named[0])), in_quotes(table.name(found.named[1])));
  }
  if (!found.named.empty()) return found;
  const auto masks = std::ranges::count_if(found.masks, [](auto mask) { return mask.has_value(); });
  // A lone "is_valid" or "train" may well be a feature.
  if (const int mask = std::ranges::max(found.masks).value_or(0);
      masks == 1 && !has_a_usual_mask_name(table, mask) &&
      !(found.masks[kTrain] && plain_name(table.name(mask)) != "train" &&
        plain_name(table.name(mask)) != "training")) {
    fail("the column {0} could be the split or a feature: give --split {0} if it is the split. {1}",
         in_quotes(table.name(mask)), kNoSplitAdvice);
  }
  if (masks == 0 && doubtful) {
    fail(
        "the column {} could be the split, but its cells do not say train, val and test: write "
        "those if it is. {}",
        in_quotes(table.name(*doubtful)), kNoSplitAdvice);
  }
  return found;
}

Parts read_named_parts(const Table& table, int column) {
  Parts parts;
  std::map<std::string_view, std::optional<int>> known;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    const auto [entry, is_new] = known.try_emplace(cell);
    if (is_new) entry->second = part_named(cell);
    if (!entry->second)
      table.fail_at(
          row, column,
          fmt::format("{} is not train, val, test or empty; {}", in_quotes(cell), kNoSplitAdvice));
    parts[*entry->second].push_back(row);
  }
  return parts;
}

Parts read_masks(const Columns& columns, const Masks& masks, int version) {
  const Table& table = columns.table();
  Parts parts;
  std::vector<bool> is_dealt(table.rows());
  for (int part = 0; part < kNoPart; ++part) {
    if (!masks[part]) continue;
    const std::vector<double> mask = columns.numbers(*masks[part]);
    for (int64_t row = 0; row < table.rows(); ++row) {
      if (mask[row] != 0 && mask[row] != 1 && !std::isnan(mask[row]))
        table.fail_at(row, *masks[part], "a mask holds 0 and 1, or false and true");
      if (mask[row] == 1) parts[part].push_back(row);
      if (mask[row] != 0) is_dealt[row] = true;
    }
  }
  // What no mask selects is for training if that has none, and beside a lone is_train for testing.
  const bool is_lone = masks[kTrain] && !masks[kVal] && !masks[kTest] &&
                       !has_a_usual_mask_name(table, *masks[kTrain]);
  const int rest = version == 1 ? kNoPart : !masks[kTrain] ? kTrain : is_lone ? kTest : kNoPart;
  for (int64_t row = 0; row < table.rows(); ++row) {
    if (!is_dealt[row]) parts[rest].push_back(row);
  }
  return parts;
}

}  // namespace

bool holds_a_split(const Table& table, int column) {
  std::set<int> parts;
  for (const std::string_view value : few_values(table, column))
    parts.insert(part_named(value).value_or(kNoPart));
  return parts.contains(kTrain) && (parts.contains(kVal) || parts.contains(kTest));
}

bool read_split(Columns& columns, const LoadOptions& options, Dataset& data) {
  const Table& table = columns.table();
  std::string name = options.columns.split;
  if (options.encoding && name != "none" && !table.find(name)) name.clear();
  const std::optional<int> chosen = columns.claim(name, {}, "split");
  // Beside a chosen split, the others are found only to be left out.
  const SplitColumns found = name == "none" || (chosen && options.version == 1)
                                 ? SplitColumns()
                                 : find_split(columns, options, data.y.defined() && !chosen);
  const std::optional<int> column = chosen || found.named.empty() ? chosen : found.named.front();
  Masks masks = column ? Masks() : found.masks;
  if (column && holds_flags(table, *column)) {
    if (const int part = part_named(table.name(*column)).value_or(kNoPart); part != kNoPart) {
      masks = found.masks;
      masks[part] = column;
    }
  }
  const bool has_masks = masks != Masks();
  Parts parts = has_masks ? read_masks(columns, masks, options.version)
                : column  ? read_named_parts(table, *column)
                          : Parts();

  for (int part = 0; part < kNoPart; ++part) {
    if (found.masks[part] && options.version > 1)
      columns.leave_out(*found.masks[part], "as another split");
    if (masks[part]) columns.claim(*masks[part], "split");
  }
  for (const int other : found.named) {
    if (options.version > 1) columns.leave_out(other, "as another split");
  }
  if (column) columns.claim(*column, "split");
  if (data.y.defined()) {
    const std::vector<bool> labelled = is_labelled(data.y).to_vector<bool>();
    const auto is_unlabelled = [&](int64_t row) { return !labelled[row]; };
    size_t dropped = 0;
    for (int part = 0; part < kNoPart; ++part) dropped += std::erase_if(parts[part], is_unlabelled);
    if (dropped > 0)
      columns.note(fmt::format("leaving {} unlabelled nodes out of their split", dropped));
  }
  data.train = tensor(parts[kTrain]);
  data.val = tensor(parts[kVal]);
  data.test = tensor(parts[kTest]);
  return column || has_masks;
}

Tensor read_split_of_links(Columns& columns, const LoadOptions& options) {
  const Table& table = columns.table();
  const TableOptions& given = options.columns;
  if (options.version == 1 || given.split == "none") return {};
  for (const int column : columns.free_columns()) {
    if (table.is_among(column, given.ignore) || table.is_among(column, given.edge_features) ||
        !(table.is_among(column, {given.split}) || holds_a_split(table, column)))
      continue;
    std::vector<int64_t> parts(table.rows());
    for (int64_t part = 0; const std::vector<int64_t>& rows : read_named_parts(table, column)) {
      for (const int64_t row : rows) parts[row] = part;
      ++part;
    }
    columns.claim(column, "split");
    return tensor(parts);
  }
  return {};
}

}  // namespace edgefuse::detail
