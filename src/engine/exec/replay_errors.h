/* replay_errors.h: what to do when a command from the log or from a master fails here. */
#pragma once
#include "base/slice.h"

enum replay_source { REPLAY_OF_LOG, REPLAY_OF_MASTER };

struct slice replay_error_in(struct slice reply); /* Its text, cut short enough to log. */

/* Whether to go on without the command, as `propagation-error-behavior` says. Never if it failed
 * because this server lacks something, since that would lose data unnoticed. */
bool replay_may_skip(struct slice error, enum replay_source source);
