#pragma once

// The fields of TableOptions that name columns, for code that treats them all alike.

#include <array>

#include <edgefuse/datasets/load_options.h>

namespace edgefuse::detail {

inline constexpr std::array kChoicesOfOneColumn{&TableOptions::id,     &TableOptions::source,
                                                &TableOptions::target, &TableOptions::weight,
                                                &TableOptions::split,  &TableOptions::graph};

inline constexpr std::array kChoicesOfColumns{&TableOptions::label,         &TableOptions::features,
                                              &TableOptions::edge_features, &TableOptions::ignore,
                                              &TableOptions::categorical,   &TableOptions::time};

/// Those that may mean a column of the nodes or of the edges.
inline constexpr std::array kChoicesForEitherTable{&TableOptions::ignore,
                                                   &TableOptions::categorical, &TableOptions::time};

}  // namespace edgefuse::detail
