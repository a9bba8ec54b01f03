#pragma once

namespace edgefuse::cli {

/// From now on, SIGINT and SIGTERM only leave word. One that comes two seconds after the first
/// ends the process as usual.
void defer_signals();

/// The first that has come, or 0.
int deferred_signal();

}  // namespace edgefuse::cli
