/* wait_commands.h: WAIT and WAITAOF, which block until every earlier write has got far enough.
 * Threads: any. */
#pragma once

/* Answers the clients whose wait is over. Call it after a replica's ACK, or a sync of the log. */
void waits_review(void);
