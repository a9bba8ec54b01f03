#pragma once

// CLI11 is slow to compile, so only the files that define flags include this.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>

#include "flags/arguments.h"

namespace edgefuse::cli {

using Words = std::vector<std::string>;

/// Accepts numbers from `least` to `most`. By default that stays within 64 bits, where CLI11 would
/// clamp an integer without a word.
inline CLI::Validator range(double least, double most = 1e18) {
  const auto check = [=](const std::string& text) -> std::string {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || std::isnan(value)) return "'" + text + "' is not a number";
    if (value < least) return fmt::format("must be at least {}, not {}", least, text);
    if (value > most) return fmt::format("must be at most {}, not {}", most, text);
    return {};
  };
  return {check, ""};
}

template <class T>
Words names_of(const Choices<T>& choices) {
  Words names;
  for (const auto& choice : choices) names.push_back(choice.first);
  return names;
}

/// Adds a flag that takes words in any letter case: one if `target` is a value, or several if it is
/// a vector. `parse` gives each one's meaning.
template <class Target, class T, class Parse>
CLI::Option* add_words(CLI::App& app, const std::string& flag, Target& target,
                       const Choices<T>& shown, const std::string& help, const Parse& parse) {
  const auto meaning_of = [parse](const std::string& word) {
    return parse(CLI::ignore_case(word));
  };
  CLI::Option* option = nullptr;
  if constexpr (std::is_same_v<Target, std::vector<T>>) {
    const auto store = [&target, meaning_of](const Words& words) {
      target.clear();
      std::ranges::transform(words, std::back_inserter(target), meaning_of);
    };
    option = app.add_option_function<Words>(flag, store, help);
  } else {
    const auto store = [&target, meaning_of](const std::string& word) {
      target = meaning_of(word);
    };
    option = app.add_option_function<std::string>(flag, store, help);
  }
  return option->type_name(fmt::format("{}", fmt::join(names_of(shown), "|")));
}

/// The same for the words of `choices`.
template <class Target, class T>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const Choices<T>& choices, const std::string& help) {
  return add_words(app, flag, target, choices, help, [=](const std::string& word) {
    for (const auto& [name, meaning] : choices) {
      if (name == word) return meaning;
    }
    fail("{}: '{}' is not known: choose from {}", flag, word, fmt::join(names_of(choices), ", "));
  });
}

inline Choices<bool> on_or_off() { return {{"on", true}, {"off", false}}; }

// The groups that several commands have.
void add_data_dir(CLI::App& app, DataFlags& data);
void add_data_flags(CLI::App& app, DataFlags& data);
void add_model_flags(CLI::App& app, ModelFlags& model);
void add_device_flags(CLI::App& app, RunFlags& run);
void add_run_flags(CLI::App& app, RunFlags& run);
/// With several modes, precisions and choices of pruning, each of which is tried.
void add_run_flags(CLI::App& app, RunFlags& run, SuiteOptions& suite);

}  // namespace edgefuse::cli
