#include <algorithm>
#include <array>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/train/scoring/epoch_selector.h>

namespace edgefuse {
namespace {

struct Criterion {
  const char* name;
  double Score::* figure;
  double sign;  ///< Makes more of the figure better.
};

const Criterion& criterion_of(Select select) {
  static constexpr std::array<Criterion, 8> kCriteria{{{"loss", &Score::loss, -1},
                                                       {"accuracy", &Score::accuracy, 1},
                                                       {"macro-f1", &Score::macro_f1, 1},
                                                       {"roc-auc", &Score::roc_auc, 1},
                                                       {"mae", &Score::mae, -1},
                                                       {"hits", &Score::hits, 1},
                                                       {"mrr", &Score::mrr, 1},
                                                       {"loss-and-accuracy", &Score::accuracy, 1}}};
  return kCriteria[static_cast<size_t>(select)];
}

std::vector<Select> choices_for(Task task) {
  using enum Select;
  if (task == Task::Regression) return {Loss, Mae};
  if (task == Task::Link) return {Loss, RocAuc, Hits, Mrr};
  return {Loss, Accuracy, MacroF1, RocAuc, LossAndAccuracy};
}

}  // namespace

std::string to_string(Select select) { return criterion_of(select).name; }

namespace detail {

Select default_select(const Dataset& data, const FitOptions& options) {
  if (data.task == Task::Link) return Select::RocAuc;
  const bool is_planetoid = std::ranges::count(planetoid_names(), data.name) > 0 &&
                            data.task == Task::Classification && !data.preprocessing.encoding;
  return is_planetoid && options.class_weights.empty() ? Select::LossAndAccuracy : Select::Loss;
}

bool needs_outputs(Select select) {
  return select == Select::MacroF1 || select == Select::RocAuc || select == Select::Hits ||
         select == Select::Mrr;
}

EpochSelector::EpochSelector(Select select, Task task, int64_t patience)
    : select_(select), stopping_(patience) {
  std::vector<std::string> names;
  for (const Select choice : choices_for(task)) {
    if (choice == select) return;
    names.push_back(to_string(choice));
  }
  fail("a {} task cannot select its epoch by {}: choose from {}", to_string(task),
       to_string(select), comma_separated(names));
}

bool EpochSelector::record(const Score& val) {
  const auto& [name, figure, sign] = criterion_of(select_);
  const double merit = sign * val.*figure;
  if (std::isnan(merit)) {
    fail(
        "the validation split is too small to have a {}, so it cannot select an epoch: give it a "
        "larger share, or --select loss",
        name);
  }
  return stopping_.record(select_ == Select::LossAndAccuracy ? val.loss : -merit, merit);
}

}  // namespace detail
}  // namespace edgefuse
