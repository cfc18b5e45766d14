#include "store/snapshot/record_writers.h"

#include "formats/resp/resp.h"
#include "text/number.h"

void record_write_rdb(struct rdb_out *out, const struct rdb_key *record, int db_id, int *selected) {
    if (*selected != db_id) rdb_write_select(out, *selected = db_id);
    rdb_write_key(out, record);
}

static void write_restore(struct buffer *out, const struct rdb_key *record) {
    struct rdb_out payload = {0};
    rdb_write_payload_value(&payload, record);
    rdb_write_payload_end(&payload);
    struct rdb_usage usage = record->usage;
    struct slice words[] = {S("RESTORE"),
                            record->key,
                            INT_SLICE(record->deadline_ms),
                            buffer_slice(&payload.bytes),
                            S("REPLACE"),
                            S("ABSTTL"),
                            usage.kind == USAGE_FREQUENCY ? S("FREQ") : S("IDLETIME"),
                            INT_SLICE(usage.amount)};
    resp_write_command(out, words, COUNT_OF(words) - (usage.kind == USAGE_UNKNOWN ? 2 : 0));
    buffer_free(&payload.bytes);
}

/* SET is quicker, but cannot say how much a key has been used. */
void record_write_command(struct rdb_out *out, const struct rdb_key *record, int db_id,
                          int *selected) {
    if (*selected != db_id)
        resp_write_command(&out->bytes, (struct slice[]){S("SELECT"), INT_SLICE(*selected = db_id)},
                           2);
    if (!record->string.data || record->usage.kind != USAGE_UNKNOWN) {
        write_restore(&out->bytes, record);
        return;
    }
    struct slice words[] = {S("SET"), record->key, record->string, S("PXAT"),
                            INT_SLICE(record->deadline_ms)};
    resp_write_command(&out->bytes, words, COUNT_OF(words) - (record->deadline_ms ? 0 : 2));
}
