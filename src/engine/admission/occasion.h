/* occasion.h: the moments at which a request is checked, and what can come of that. */
#pragma once

enum occasion {
    ON_ARRIVAL,     /* It has been read, and is about to be queued or to try for its locks. */
    ON_LOCKING,     /* It has its locks. What may have changed while it waited is checked again. */
    ON_EXEC,        /* Its turn has come, in a transaction that has its locks. */
    ON_SCRIPT_CALL, /* A script makes it. */
    ON_WAKING,      /* It blocked, and a writer is about to run it again, on the writer's thread. */
};

enum admission { ADMITTED, REFUSED, POSTPONED };
