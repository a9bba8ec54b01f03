#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/train/checkpoint/run_settings.h>

namespace edgefuse::detail {
namespace {

// In the order of the enumerations, and of false and true.
constexpr std::array kSwitchWords{"off", "on", "auto"};
constexpr std::array kBackendWords{"generated", "replay"};
constexpr std::array kDeviceWords{"cpu", "cuda"};

/// Calls `visit` with the name, the field and the words of each setting that is one of a few words.
template <class Run, class Visit>
void for_each_choice(Run& run, const Visit& visit) {
  visit("run_device", run.on_gpu, kDeviceWords);
  visit("run_prune", run.compile.prune, kSwitchWords);
  visit("run_sparse-features", run.compile.sparse_features, kSwitchWords);
  visit("run_dynamic", run.compile.dynamic, kSwitchWords);
  visit("run_backend", run.compile.backend, kBackendWords);
}

}  // namespace

Settings to_settings(const RunSettings& run) {
  const CompileOptions& compile = run.compile;
  Settings settings{{"run_mode", to_string(compile.disable ? Mode::Eager : compile.mode)},
                    {"run_precision", to_string(run.precision)},
                    {"run_opt-level", fmt::to_string(compile.opt_level)},
                    {"run_unfused", fmt::to_string(fmt::join(compile.unfused, ","))}};
  for_each_choice(run, [&](const char* name, auto value, const auto& words) {
    settings[name] = words[static_cast<size_t>(value)];
  });
  return settings;
}

void read_settings(const Settings& settings, RunSettings& run) {
  run.compile.mode = mode_named(text_setting(settings, "run_mode"));
  run.precision = enum_setting(settings, "run_precision", Precision::Bf16);
  run.compile.opt_level = static_cast<int>(integer_setting(settings, "run_opt-level"));
  run.compile.unfused.clear();
  for (const std::string_view module : split(text_setting(settings, "run_unfused"), ",")) {
    if (!module.empty()) run.compile.unfused.emplace_back(module);
  }
  for_each_choice(run, [&]<class Value>(const char* name, Value& value, const auto& words) {
    const std::string& text = text_setting(settings, name);
    const auto word = std::find(words.begin(), words.end(), text);
    if (word == words.end()) fail("its {} is {}, which is not known", name, in_quotes(text));
    value = static_cast<Value>(word - words.begin());
  });
}

}  // namespace edgefuse::detail
