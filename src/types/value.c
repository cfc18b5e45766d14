#include "types/value.h"

#include "extensions/bloom/bloom.h"
#include "types/hash/hash.h"
#include "types/list/list.h"
#include "types/set/set.h"
#include "types/stream/stream.h"
#include "types/string/string.h"
#include "types/zset/zset.h"

const struct value_ops *value_ops_of(enum value_type type) {
    static const struct value_ops *const ops[TYPE_COUNT] = {
        [TYPE_STRING] = &string_ops, [TYPE_SET] = &set_ops,       [TYPE_LIST] = &list_ops,
        [TYPE_ZSET] = &zset_ops,     [TYPE_STREAM] = &stream_ops, [TYPE_HASH] = &hash_ops,
        [TYPE_BLOOM] = &bloom_ops,
    };
    return ops[type];
}
