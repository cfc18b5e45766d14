/* wait_commands.h: WAIT and WAITAOF, which block until every earlier write has got far enough.
 * Threads: any. Its lock comes before the replicas' lock. */
#pragma once

void waits_review(void); /* Answers those that now can be: after an acknowledgement, or a sync. */
