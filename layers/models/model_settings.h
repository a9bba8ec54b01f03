#pragma once

#include <memory>
#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/module/read_settings.h>
#include <edgefuse/core/module/settings.h>
#include <edgefuse/layers/models/layer_options.h>
#include <edgefuse/layers/models/models.h>

namespace edgefuse::detail {

/// The name under which one `part` of a LayerSize is kept, as in "layer_0_heads".
std::string size_setting(size_t layer, const char* part);

/// All that it takes to build a ConvStack again. Nothing for any other module.
Settings settings_of(const Module& model);

/// Those that only some models have, and that no tensor shows.
void read_optional_settings(const Settings& settings, Architecture architecture,
                            ModelOptions& options);

/// Warns if a built-in model computes something else than the one that its tensors are from.
void warn_if_unlike(const Settings& saved, const Module& model);

/// With new weights, on the CPU.
std::unique_ptr<ConvStack> model_from(const Settings& settings);

/// The value, up to `last`, whose to_string() is the setting `name`.
template <class Enum>
Enum enum_setting(const Settings& settings, const std::string& name, Enum last) {
  const std::string& text = text_setting(settings, name);
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (to_string(static_cast<Enum>(value)) == text) return static_cast<Enum>(value);
  }
  fail("its {} is {}, which this version of edgefuse does not know", name, in_quotes(text));
}

}  // namespace edgefuse::detail
