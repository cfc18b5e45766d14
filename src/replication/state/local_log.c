#include "replication/state/local_log.h"

#include "engine/exec/durability.h"
#include "persistence/aof/aof.h"
#include "persistence/aof/aof_rewrite.h"
#include "persistence/aof/aof_writer.h"
#include "store/changelog/journal.h"
#include "store/keyspace/lock_rules.h"

bool local_log_is_on(void) { return aof_is_wanted(); }

bool local_log_sync(void) {
    journal_merge();
    return !aof_is_wanted() || (aof_is_complete() && aof_writer_sync());
}

void local_log_listen(void (*on_synced)(void)) { aof_writer_set_listener(on_synced); }

bool local_log_has_synced(uint64_t position) {
    return aof_is_complete() && aof_writer_synced_position() >= position;
}

void local_log_start_over(void) {
    ASSERT(thread_holds_all());
    if (!aof_is_wanted()) return;
    aof_switch(false);
    aof_switch(true);
}

static bool settle(struct log_progress *progress) {
    if (!local_log_has_synced(progress->pending_position)) return false;
    progress->synced_offset = progress->pending_offset;
    return true;
}

int64_t local_log_synced_offset(struct log_progress *progress, int64_t offset) {
    ASSERT(progress->synced_offset <= progress->pending_offset);
    ASSERT(progress->pending_offset <= offset);
    if (settle(progress) || progress->pending_offset < 0) {
        progress->pending_offset = offset;
        progress->pending_position = durability_positions().in_log;
        settle(progress);
    }
    return aof_is_complete() ? progress->synced_offset : -1;
}
