#pragma once

namespace edgefuse::cli {

/// From now on, SIGINT, SIGTERM, SIGHUP and SIGPIPE are only recorded. The last two stay ignored if
/// they were, as under nohup. SIGINT or SIGTERM two seconds after the first ends the process at
/// once.
void defer_signals();

/// The first that has come, or 0.
int deferred_signal();

}  // namespace edgefuse::cli
