#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/csv_writer.h>
#include <edgefuse/train/report/history.h>
#include <edgefuse/train/report/svg_chart.h>
#include <edgefuse/train/scoring/objective.h>

namespace edgefuse {
namespace {

/// The one figure of validation that each epoch has, beside the loss.
struct Figure {
  const char *key, *title;
  double value;
};

Figure figure_of(const Score& val) {
  const auto field = detail::leading_figure(val);
  if (field == &Score::mae) return {"val_mae", "Mean absolute error", val.mae};
  if (field == &Score::roc_auc) return {"val_roc_auc", "ROC-AUC", val.roc_auc};
  return {"val_accuracy", "Accuracy", val.accuracy};
}

std::string as_csv(const std::vector<EpochStats>& history) {
  std::vector<detail::Fields> records;
  for (const EpochStats& stats : history) {
    detail::Fields& fields = records.emplace_back(
        detail::Fields{{"epoch", stats.epoch}, {"train_loss", stats.train_loss}});
    if (stats.val) {
      fields.emplace_back("val_loss", stats.val->loss);
      fields.emplace_back(figure_of(*stats.val).key, figure_of(*stats.val).value);
      for (const auto& [key, field] : detail::kHostFigures) {
        if (field != detail::leading_figure(*stats.val) && !std::isnan((*stats.val).*field))
          fields.emplace_back(key, (*stats.val).*field);
      }
    }
    fields.emplace_back("lr", stats.lr);
    fields.emplace_back("milliseconds", stats.milliseconds);
  }
  return detail::csv_of(records);
}

std::string as_svg(const std::vector<EpochStats>& history, int64_t kept_epoch) {
  std::vector<detail::LineChart> charts;
  charts.push_back({"Loss", "epoch", {{"training"}}});
  if (!history.empty() && history.front().val) {
    charts.front().lines.push_back({"validation"});
    charts.push_back({figure_of(*history.front().val).title, "epoch", {{"validation"}}});
  }
  for (const EpochStats& stats : history) {
    charts.front().lines.front().values.push_back(stats.train_loss);
    if (charts.size() == 1 || !stats.val) continue;
    charts.front().lines.back().values.push_back(stats.val->loss);
    charts.back().lines.front().values.push_back(figure_of(*stats.val).value);
  }
  for (detail::LineChart& chart : charts) {
    if (kept_epoch > 0)
      chart.marks.push_back({static_cast<double>(kept_epoch), fmt::format("kept: {}", kept_epoch)});
  }
  return detail::to_svg(charts);
}

}  // namespace

void save_history(const std::vector<EpochStats>& history, const std::filesystem::path& path,
                  int64_t kept_epoch) {
  const bool plots = detail::lowercase(path.extension().string()) == ".svg";
  detail::write_file_atomically(path, plots ? as_svg(history, kept_epoch) : as_csv(history));
}

}  // namespace edgefuse
