/* pause_point.h: named places at which a test can stop a thread inside a race.
 *
 * Only a checked build has them, and only if CINNABAR_PAUSE_POINTS names a folder. At each point
 * the thread tries to connect to the Unix socket NAME.SUBJECT there. If a test is listening, the
 * thread stands still, with all its locks, until the test hangs up. */
#pragma once
#include "base/macros.h"

/* `subject` tells apart the threads that pass, such as by the name of their command. */
#define PAUSE_POINT(name, subject) (IS_CHECKED ? pause_point_pass(name, subject) : (void)0)

void pause_point_pass(const char *name, const char *subject);
