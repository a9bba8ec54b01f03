#pragma once

#include <map>

#include <edgefuse/compile/emit/emit.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Has a small GPU kernel go on with later ones that need only the same rows of its results, such
/// as a narrow linear layer after a sweep. Each block runs them on its own rows, so a barrier takes
/// the place of a launch. `specs` are by the numbers of their steps, before and after.
void add_epilogues(std::vector<Step>& steps, std::map<size_t, KernelSpec>& specs,
                   const Target& target);

}  // namespace edgefuse::detail
