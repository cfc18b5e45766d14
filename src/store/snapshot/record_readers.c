#include "store/snapshot/record_readers.h"

#include "text/number.h"

enum { LARGE_PAYLOAD = 64 * 1024 };

/* SET key value [PXAT deadline] */
bool record_read_set(const struct slice *words, size_t count, struct rdb_key *record) {
    enum { KEY = 1, VALUE, PXAT, DEADLINE };
    if ((count != VALUE + 1 && count != DEADLINE + 1) || !slice_is(words[0], "SET")) return false;
    *record = (struct rdb_key){words[KEY], TYPE_STRING, .string = words[VALUE]};
    return count == VALUE + 1 ||
           (slice_is(words[PXAT], "PXAT") &&
            number_parse_int(words[DEADLINE], &record->deadline_ms) && record->deadline_ms > 0);
}

/* RESTORE key deadline payload REPLACE ABSTTL [IDLETIME | FREQ n] */
bool record_read_large_restore(const struct slice *words, size_t count, struct rdb_key *record) {
    enum { KEY = 1, DEADLINE, PAYLOAD, REPLACE, ABSTTL, USAGE_KIND, USAGE };
    if (count <= ABSTTL || words[PAYLOAD].size < LARGE_PAYLOAD || !slice_is(words[0], "RESTORE") ||
        !slice_is(words[ABSTTL], "ABSTTL"))
        return false;
    *record = (struct rdb_key){words[KEY]};
    if (count > USAGE && number_parse_int(words[USAGE], &record->usage.amount))
        record->usage.kind =
            slice_is(words[USAGE_KIND], "FREQ") ? USAGE_FREQUENCY : USAGE_IDLE_SECONDS;
    struct rdb_reader *reader = number_parse_int(words[DEADLINE], &record->deadline_ms)
                                    ? rdb_reader_of_payload(words[PAYLOAD])
                                    : NULL;
    /* A string would lie in the reader, and is quick to restore anyway. */
    bool is_decoded =
        reader && rdb_read_payload_value(reader, record) && record->type != TYPE_STRING;
    if (reader) rdb_reader_close(reader);
    return is_decoded;
}
