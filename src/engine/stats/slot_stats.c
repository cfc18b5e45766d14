#include "engine/stats/slot_stats.h"

#include "base/clock.h"
#include "engine/stats/command_listeners.h"
#include "settings/settings.h"
#include "store/keyspace/key.h"

enum { CPU = 1 << 0, NET = 1 << 1, MEM = 1 << 2, ALL = CPU | NET | MEM };
static const char *const kind_names[] = {"cpu", "net", "mem"};
static _Atomic unsigned kinds;

static struct { _Atomic int64_t ticks, bytes_in, bytes_out; } totals[SLOT_COUNT];

bool slot_metric_is_enabled(enum slot_metric metric) {
    return metric == SLOT_KEYS || kinds & (metric == SLOT_MEMORY   ? MEM
                                           : metric == SLOT_CPU_US ? CPU
                                                                   : NET);
}

int64_t slot_stats_read(unsigned slot, enum slot_metric metric) {
    if (metric == SLOT_CPU_US)
        return (totals[slot].ticks + clock_ticks_per_us() - 1) / clock_ticks_per_us();
    return metric == SLOT_BYTES_IN ? totals[slot].bytes_in : totals[slot].bytes_out;
}

void slot_stats_note(unsigned slot, int64_t ticks, size_t request_size, size_t reply_size) {
    if (kinds & CPU) totals[slot].ticks += ticks;
    if (!(kinds & NET)) return;
    totals[slot].bytes_in += (int64_t)request_size;
    totals[slot].bytes_out += (int64_t)reply_size;
}

void slot_stats_forget(const struct slot_set *slots) {
    EACH_SLOT_IN (slot, slots)
        if (totals[slot].ticks || totals[slot].bytes_in)
            totals[slot].ticks = totals[slot].bytes_in = totals[slot].bytes_out = 0;
}

static const char *parse_kinds(struct slice words) {
    unsigned wanted = 0;
    while (words.size) {
        struct slice word = slice_split(&words, ' ');
        unsigned named = slice_is(word, "yes") ? ALL : 0;
        for (unsigned bit = 0; bit < COUNT_OF(kind_names); bit++)
            named |= (unsigned)slice_is(word, kind_names[bit]) << bit;
        if (!named && !slice_is(word, "no"))
            return "argument(s) must be one of the following: no, yes, cpu, net, mem";
        wanted |= named;
    }
    kinds = wanted;
    return NULL;
}

static void format_kinds(struct buffer *out) {
    size_t start = out->size;
    for (unsigned bit = 0; kinds != ALL && bit < COUNT_OF(kind_names); bit++)
        if (kinds >> bit & 1)
            buffer_printf(out, "%s%s", out->size > start ? " " : "", kind_names[bit]);
    if (out->size == start) buffer_append(out, kinds ? S("yes") : S("no"));
}

const char *slot_stats_apply(void) {
    command_listeners_set(LISTENER_SLOT_STATS, keys_have_slots && kinds & (CPU | NET));
    return NULL;
}

// clang-format off
const struct setting slot_stats_settings[] = {
    {"cluster-slot-stats-enabled", SETTING_CUSTOM, .parse = parse_kinds, .format = format_kinds,
     .apply = slot_stats_apply, .flags = SETTING_MANY_WORDS,
     .summary = "What CLUSTER SLOT-STATS gives besides keys: no, yes, or some of cpu, net and mem."},
    {0},
};
// clang-format on
