#pragma once

namespace edgefuse::detail {

/// Calls `action` and then, even if that throws, `undo`. Unlike a destructor, `undo` may throw.
template <class Action, class Undo>
void then_undo(const Action& action, const Undo& undo) {
  try {
    action();
  } catch (...) {
    undo();
    throw;
  }
  undo();
}

}  // namespace edgefuse::detail
