/* rdb_codes.h: the numbers of the RDB format. Few files beside the RDB code and types' codecs need
 * them. */
#pragma once

/* Each is the first version with that feature. */
enum rdb_version {
    RDB_WITH_CHECKSUM = 5,
    RDB_OLDEST_WRITTEN = 9,
    RDB_WITH_FUNCTIONS = 10,
    RDB_WITH_STREAM_HISTORY = 10,
    RDB_WITH_ACTIVE_TIMES = 11,
    RDB_AFTER_REDIS_7_0 = 11,
    RDB_WITH_FIELD_DEADLINES = 12,
    RDB_WITH_PRODUCERS = 13,
    RDB_WITH_RELEASED_ENTRIES = 14,
    RDB_WITH_ARRAYS = 14,
    RDB_NEWEST_REDIS = 14,
    RDB_VALKEY = 80, /* Valkey's own line, which parted from Redis's after 11. */
};

/* The byte that starts a record. */
enum rdb_code {
    RDB_STRING = 0,
    RDB_LIST = 1,
    RDB_SET = 2,
    RDB_ZSET_TEXT_SCORES = 3,
    RDB_HASH = 4,
    RDB_ZSET = 5,
    RDB_MODULE = 7,
    RDB_HASH_ZIPMAP = 9,
    RDB_LIST_ZIPLIST = 10,
    RDB_SET_INTSET = 11,
    RDB_ZSET_ZIPLIST = 12,
    RDB_HASH_ZIPLIST = 13,
    RDB_LIST_OF_ZIPLISTS = 14,
    RDB_STREAM = 15,
    RDB_HASH_LISTPACK = 16,
    RDB_ZSET_LISTPACK = 17,
    RDB_LIST_OF_LISTPACKS = 18,
    RDB_STREAM_HISTORY = 19, /* Each later stream type adds to the one before. */
    RDB_SET_LISTPACK = 20,
    RDB_STREAM_ACTIVE_TIMES = 21,
    RDB_HASH_DEADLINES_DRAFT = 22, /* Valkey gives this number to its own form. */
    RDB_HASH_LISTPACK_DEADLINES_DRAFT = 23,
    RDB_HASH_DEADLINES = 24,
    RDB_HASH_LISTPACK_DEADLINES = 25,
    RDB_STREAM_PRODUCERS = 26,
    RDB_STREAM_RELEASED = 27,
    RDB_ARRAY = 28,

    RDB_FIRST_OPCODE = 0xf0,
    RDB_SLOT_SIZES = 0xf4,
    RDB_FUNCTION = 0xf5,
    RDB_MODULE_AUX = 0xf7,
    RDB_IDLE = 0xf8,
    RDB_FREQUENCY = 0xf9,
    RDB_AUX = 0xfa,
    RDB_DATABASE_SIZES = 0xfb,
    RDB_DEADLINE_MS = 0xfc,
    RDB_DEADLINE_SECONDS = 0xfd,
    RDB_SELECT = 0xfe,
};

/* The first byte of a length, whose other bytes come highest first. The last four stand in the
 * place of a string's length. Below RDB_LENGTH_14 the byte is the length. */
enum rdb_prefix {
    RDB_LENGTH_14 = 0x40,
    RDB_LENGTH_32 = 0x80,
    RDB_LENGTH_64 = 0x81,
    RDB_INT_8 = 0xc0,
    RDB_INT_16 = 0xc1,
    RDB_INT_32 = 0xc2,
    RDB_LZF = 0xc3,
};
