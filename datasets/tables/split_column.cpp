#include <algorithm>
#include <map>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/labelled.h>
#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/tables/split_column.h>

namespace edgefuse::detail {
namespace {

constexpr int kNoPart = 3;

std::optional<int> part_named(std::string_view cell) {
  static const std::map<std::string, int> parts{
      {"train", 0},           {"training", 0},     {"val", 1},         {"valid", 1},
      {"validate", 1},        {"validation", 1},   {"dev", 1},         {"test", 2},
      {"testing", 2},         {"unused", kNoPart}, {"other", kNoPart}, {"unlabeled", kNoPart},
      {"unlabelled", kNoPart}};
  if (means_missing(cell)) return kNoPart;
  const auto entry = parts.find(lowercase(cell));
  return entry != parts.end() ? std::optional(entry->second) : std::nullopt;
}

// These names may be a feature's too, so their first cell must show it.
std::vector<std::string_view> usual_split_names(const Table& table) {
  std::vector<std::string_view> names{"split"};
  for (const std::string_view name : {"set", "subset", "partition", "fold", "mask", "dataset"}) {
    const std::optional<int> column = table.find_usual({name});
    if (column && part_named(table.cell(0, *column)).value_or(kNoPart) != kNoPart)
      names.push_back(name);
  }
  return names;
}

using Parts = std::array<std::vector<int64_t>, kNoPart + 1>;

bool read_masks(Columns& columns, Parts& parts) {
  const std::vector<std::string_view> names[] = {
      {"trainmask"}, {"valmask", "validmask"}, {"testmask"}};
  bool has_any = false;
  for (int part = 0; part < kNoPart; ++part) {
    const std::optional<int> column = columns.claim("", names[part], "a mask");
    if (!column) continue;
    has_any = true;
    const std::vector<double> mask = columns.numbers(*column);
    for (int64_t row = 0; row < std::ssize(mask); ++row) {
      if (mask[row] != 0 && mask[row] != 1 && !std::isnan(mask[row]))
        columns.table().fail_at(row, *column, "a mask holds 0 and 1, or false and true");
      if (mask[row] == 1) parts[part].push_back(row);
    }
  }
  return has_any;
}

}  // namespace

bool read_split(Columns& columns, const TableOptions& options, Dataset& data) {
  const Table& table = columns.table();
  Parts parts;
  const std::optional<int> column =
      columns.claim(options.split, usual_split_names(table), "the split");
  for (int64_t row = 0; column && row < table.rows(); ++row) {
    const std::optional<int> part = part_named(table.cell(row, *column));
    if (!part)
      table.fail_at(
          row, *column,
          fmt::format(
              "{} is not train, val, test or empty; --split none makes the column a feature",
              in_quotes(table.cell(row, *column))));
    parts[*part].push_back(row);
  }
  const bool has_split = column || (options.split.empty() && read_masks(columns, parts));
  if (data.y.defined()) {
    const std::vector<bool> labelled = is_labelled(data.y).to_vector<bool>();
    const auto is_unlabelled = [&](int64_t row) { return !labelled[row]; };
    size_t dropped = 0;
    for (int part = 0; part < kNoPart; ++part) dropped += std::erase_if(parts[part], is_unlabelled);
    if (dropped > 0)
      columns.note(fmt::format("leaving {} unlabelled nodes out of their split", dropped));
  }
  data.train = tensor(parts[0]);
  data.val = tensor(parts[1]);
  data.test = tensor(parts[2]);
  return has_split;
}

}  // namespace edgefuse::detail
