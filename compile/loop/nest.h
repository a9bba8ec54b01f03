#pragma once

#include <set>
#include <span>

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// One step of a row's work.
struct Statement {
  enum class Kind : uint8_t {
    Compute,     ///< The instruction `id`.
    Accumulate,  ///< Adds its term to the reduction `id`.
    Store,       ///< The store numbered `id`.
    Loop,        ///< Runs `body` along the axis `id`, for the reductions that it accumulates.
  };

  Kind kind = Kind::Compute;
  int id = -1;
  std::vector<Statement> body;

  bool computes_one_of(const std::set<Id>& ids) const {
    return kind == Kind::Compute && ids.contains(id);
  }
};

using Block = std::vector<Statement>;

/// Puts each live instruction in the outermost loop that its axes allow, and the stores last.
/// Reductions over edges that do not depend on one another share one sweep.
Block nest(const Body& body);

/// These instructions, and whatever the statements compute on the way to them.
std::set<Id> with_operands(const Body& body, std::span<const Statement> statements,
                           std::set<Id> wanted);

/// The instructions that a statement reads, within any loop too.
std::vector<Id> operands_of(const Body& body, const Statement& statement);

}  // namespace edgefuse::detail::loop
