/* rdb_codec.h: how one type's values go to and from RDB. Its descriptor points to its codec. */
#pragma once
#include "formats/rdb/rdb_input.h"
#include "formats/rdb/rdb_output.h"

#define RDB_CODE_BIT(code) (UINT64_C(1) << (code))
#define RDB_VERSION_BIT(version) (UINT64_C(1) << (version))

struct rdb_codec {
    uint64_t codes;     /* A bit for each RDB type that it reads. */
    int module_version; /* With RDB_MODULE: the module's id is this and the type's name. */

    /* Starts with rdb_put_start. `name` is NULL in a payload. The value may be a twin. */
    void (*put)(struct rdb_out *out, const struct rdb_key *key, const struct slice *name);

    /* Sets the value, which starts empty. After a failure the caller frees what is there. */
    void (*get)(struct rdb_in *in, enum rdb_code code, struct rdb_key *key);

    uint64_t other_versions; /* With RDB_MODULE: a bit for each other version that it reads. */
};

extern const struct rdb_codec rdb_string_codec, rdb_list_codec, rdb_set_codec, rdb_zset_codec,
    rdb_hash_codec, rdb_stream_codec;
