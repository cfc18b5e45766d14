/* oom_score.h: how readily the kernel kills this process when memory runs out.
 * Threads: any. */
#pragma once

/* Makes the score agree with the settings and the replication role. It is cheap if they agree. */
void oom_score_update(void);
