/* Each input is read as a manifest and as a file of the append-only log, whose good part is then
 * sealed, cut, damaged and replayed. */
#include "base/hashing.h"
#include "fuzz.h"
#include "persistence/aof/aof_format.h"
#include "persistence/aof/aof_replay.h"
#include "persistence/aof/manifest.h"
#include "rig.h"

static void test_manifest(struct slice input) {
    struct manifest manifest = {0}, again = {0};
    if (manifest_parse(&manifest, input)) return;
    struct buffer text = {0};
    manifest_format(&manifest, &text);
    REQUIRE(!manifest_parse(&again, buffer_slice(&text)));
    REQUIRE(again.parts.count == manifest.parts.count);
    for (size_t i = 0; i < manifest.parts.count; i++) {
        struct log_part part = manifest.parts.items[i], twin = again.parts.items[i];
        REQUIRE(strcmp(part.name, twin.name) == 0 && !strchr(part.name, '/'));
        REQUIRE(part.kind == twin.kind && part.sequence == twin.sequence);
        REQUIRE(i == 0 || part.kind == PART_INCREMENT);
    }
    buffer_free(&text);
    manifest_clear(&manifest);
    manifest_clear(&again);
}

static struct aof_verdict verify(struct slice file) { return aof_verify(file, 0, aof_can_replay); }

/* Writes the commands of a good part as the server would have. */
static void rewrite(struct slice good, size_t commands, struct buffer *block) {
    slice_vector words = {0};
    for (; aof_next_command(&good, &words); commands--, words.count = 0)
        resp_write_command(block, words.items, words.count);
    REQUIRE(commands == 0 && good.size == 0);
    VECTOR_FREE(&words);
}

/* A crash can cut a file anywhere, and that is never damage. One wrong bit never goes unseen. */
static void test_sealing(struct slice good, size_t commands) {
    struct buffer block = {0};
    rewrite(good, commands, &block);
    bool imitates_seal = memmem(buffer_slice(&block).data, block.size, "#SUM:", strlen("#SUM:"));
    aof_seal(&block);
    struct slice file = buffer_slice(&block);
    struct aof_verdict verdict = verify(file);
    REQUIRE(verdict.condition == AOF_WHOLE && verdict.sealed_size == file.size);
    REQUIRE(verdict.commands == commands);

    uint64_t chance = hash_unseeded(good);
    size_t place = chance % file.size;
    REQUIRE(imitates_seal || verify(slice_head(file, place)).condition != AOF_DAMAGED);
    block.data[place] ^= (char)(1 << (chance >> 61));
    REQUIRE(verify(file).condition != AOF_WHOLE);
    buffer_free(&block);
}

static void test_log(struct slice input) {
    struct aof_verdict verdict = verify(input);
    REQUIRE(verdict.sealed_size <= verdict.good_size && verdict.good_size <= input.size);
    REQUIRE((verdict.condition == AOF_WHOLE) == !verdict.fault);
    REQUIRE(verdict.condition != AOF_WHOLE || verdict.good_size == input.size);

    /* A repair keeps the good part, which must then load. */
    struct slice good = slice_head(input, verdict.good_size);
    struct aof_verdict repaired = verify(good);
    REQUIRE(repaired.condition == AOF_WHOLE && repaired.commands == verdict.commands);
    test_sealing(good, verdict.commands);

    if (verdict.commands == 0 || verdict.unknown.data) return;
    struct buffer error = {0};
    REQUIRE(aof_replay(good, 0, true, 0, &error) == (error.size == 0));
    buffer_free(&error);
    rig_check_data();
    rig_reset();
}

static void test(struct slice input) {
    test_manifest(input);
    test_log(input);
}

FUZZ(rig_start, test)
