#pragma once

// The fields of TableOptions that name columns, for code that treats them all alike.

#include <array>

#include <edgefuse/datasets/load_options.h>

namespace edgefuse::detail {

inline constexpr std::array kChoicesOfOneColumn{&TableOptions::id, &TableOptions::source,
                                                &TableOptions::target, &TableOptions::weight,
                                                &TableOptions::split};

inline constexpr std::array kChoicesOfColumns{&TableOptions::label, &TableOptions::features,
                                              &TableOptions::edge_features, &TableOptions::ignore,
                                              &TableOptions::categorical};

}  // namespace edgefuse::detail
