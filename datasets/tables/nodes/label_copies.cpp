#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/tables/nodes/label_copies.h>

namespace edgefuse::detail {
namespace {

/// A column's value, or the number of its category, and the label beside it.
struct Observation {
  double value, label;

  auto operator<=>(const Observation&) const = default;
};

// Whether so many labels differ from the commonest that a match cannot be chance.
bool vary_enough(const std::vector<Observation>& rows) {
  constexpr int64_t kLeastRows = 10, kLeastOthers = 4;
  std::map<double, int64_t> counts;
  int64_t most = 0;
  for (const Observation& row : rows) most = std::max(most, ++counts[row.label]);
  return std::ssize(rows) >= kLeastRows && std::ssize(rows) - most >= kLeastOthers;
}

// Each value must have one label. Values that are all different always do, so they must also
// repeat, or be numbers in whose order the labels follow each other.
bool decides(std::vector<Observation> rows, bool is_ordered, bool are_classes) {
  constexpr int64_t kLeastRowsAValue = 4;
  std::ranges::sort(rows);
  int64_t values = 1, rises = 0, falls = 0;
  std::vector<double> labels_in_turn{rows.front().label};
  for (size_t i = 1; i < rows.size(); ++i) {
    const bool is_new = rows[i].value != rows[i - 1].value;
    values += is_new ? 1 : 0;
    if (rows[i].label == rows[i - 1].label) continue;
    if (!is_new) return false;
    ++(rows[i].label > rows[i - 1].label ? rises : falls);
    labels_in_turn.push_back(rows[i].label);
  }
  if (kLeastRowsAValue * values <= std::ssize(rows)) return true;
  std::ranges::sort(labels_in_turn);
  const bool come_once = std::ranges::adjacent_find(labels_in_turn) == labels_in_turn.end();
  return is_ordered && (are_classes ? come_once : rises == 0 || falls == 0);
}

}  // namespace

std::vector<std::string> columns_that_decide_labels(const Dataset& data,
                                                    const std::vector<ColumnEncoding>& encodings) {
  constexpr int64_t kSampledRows = 200, kMostOutputs = 16;
  const bool are_classes = data.task != Task::Regression;
  const int64_t outputs = data.y.dim() == 1 ? 1 : data.y.size(1);
  const std::vector<double> labels = data.y.to_vector<double>();
  std::vector<std::string> names;
  for (int64_t output = 0; output < std::min(outputs, kMostOutputs); ++output) {
    std::vector<int64_t> labelled;
    for (int64_t row = 0; row < data.num_nodes(); ++row) {
      const double label = labels[row * outputs + output];
      if (!std::isnan(label) && (label >= 0 || !are_classes)) labelled.push_back(row);
    }
    const float* first = data.x.data<float>();
    for (const ColumnEncoding& encoding : encodings) {
      const auto observe = [&](size_t step) {
        std::vector<Observation> rows;
        for (size_t i = 0; i < labelled.size(); i += step) {
          const std::span<const float> cells(first + labelled[i] * data.num_features(),
                                             width_of(encoding));
          const double value =
              encoding.categories.empty()
                  ? cells[0]
                  : static_cast<double>(std::ranges::find(cells, 1) - cells.begin());
          rows.push_back({value, labels[labelled[i] * outputs + output]});
        }
        return rows;
      };
      const bool is_ordered = encoding.categories.empty();
      // A sample rules most numeric columns out.
      const bool may_decide =
          !labelled.empty() &&
          (!is_ordered || decides(observe(1 + labelled.size() / kSampledRows), true, are_classes));
      if (may_decide && (names.empty() || names.back() != encoding.name)) {
        const std::vector<Observation> rows = observe(1);
        if (decides(rows, is_ordered, are_classes) && vary_enough(rows))
          names.push_back(encoding.name);
      }
      first += width_of(encoding);
    }
  }
  return names;
}

}  // namespace edgefuse::detail
