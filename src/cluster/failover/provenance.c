#include "cluster/failover/provenance.h"

#include "cluster/view/view.h"
#include "persistence/aof/aof.h"
#include "persistence/aof/aof_writer.h"
#include "replication/state/backlog.h"
#include "replication/state/role.h"

static int64_t whole_at;

void provenance_prepare(struct cluster_map *from_file) {
    whole_at = from_file->local.whole_at;
    from_file->local.whole_at = 0;
}

/* A master that has lost its log starts an empty one, which must not count at the next start. */
struct provenance provenance_of_load(struct db *db, bool has_read_log) {
    struct view_edit edit = view_begin(db);
    bool is_from_log = has_read_log && !edit.map->local.has_unproven_log;
    edit.map->local.has_unproven_log = aof_is_wanted() && !is_from_log && role_is_in_doubt();
    view_commit(edit);
    bool is_from_exit = whole_at && (is_from_log || whole_at == backlog_end());
    bool is_whole = is_from_exit || (is_from_log && aof_writer_syncs_always());
    return (struct provenance){is_from_log, is_whole, is_from_exit};
}

void provenance_note_exit(struct db *db) {
    if (role_is_replica() || role_is_in_doubt() || !backlog_end()) return;
    struct view_edit edit = view_begin(db);
    edit.map->local.whole_at = backlog_end();
    edit.map->local.has_unproven_log = false;
    view_commit(edit);
}
