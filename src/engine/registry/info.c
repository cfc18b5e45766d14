#include "engine/registry/info.h"

#include <inttypes.h>

#include "memory/vector.h"
#include "store/changelog/journal.h"
#include "store/keyspace/lock_rules.h"

static const struct {
    const char *title;
    bool only_on_request;
} sections[INFO_SECTION_COUNT] = {
    [INFO_SERVER] = {"Server"},
    [INFO_TLS] = {"TLS"},
    [INFO_CLIENTS] = {"Clients"},
    [INFO_MEMORY] = {"Memory"},
    [INFO_PERSISTENCE] = {"Persistence"},
    [INFO_THREADS] = {"Threads"},
    [INFO_STATS] = {"Stats"},
    [INFO_REPLICATION] = {"Replication"},
    [INFO_CPU] = {"CPU"},
    [INFO_HOTKEYS] = {"Hotkeys"},
    [INFO_MODULES] = {"Modules"},
    [INFO_COMMANDSTATS] = {"Commandstats", true},
    [INFO_ERRORSTATS] = {"Errorstats"},
    [INFO_LATENCYSTATS] = {"Latencystats", true},
    [INFO_CLUSTER] = {"Cluster"},
    [INFO_KEYSPACE] = {"Keyspace"},
    [INFO_KEYSIZES] = {"Keysizes"},
};

static VECTOR(struct info_part) all_parts;

void info_add(const struct info_part *parts) {
    for (; parts->write; parts++) VECTOR_PUSH(&all_parts, *parts);
}

void info_line(struct info *info, const char *format, ...) {
    struct buffer *text = &info->text;
    size_t start = text->size;
    va_list values;
    va_start(values, format);
    buffer_vprintf(text, format, values);
    va_end(values);
    buffer_blank_controls(text, start);
    buffer_append(text, S("\r\n"));
}

void info_int(struct info *info, const char *name, int64_t value) {
    info_line(info, "%s:%" PRId64, name, value);
}

void info_bytes(struct info *info, const char *name, size_t bytes) {
    info_line(info, "%s:%zu", name, bytes);
    const char *unit = "BKMGTPE";
    double scaled = (double)bytes;
    for (; scaled >= 1024; unit++) scaled /= 1024;
    info_line(info, "%s_human:%.*f%c", name, *unit == 'B' ? 0 : 2, scaled, *unit);
}

static bool is_wanted(enum info_section section, const struct slice *names, size_t count) {
    bool is_default = !sections[section].only_on_request;
    for (size_t i = 0; i < count; i++)
        if (slice_is(names[i], sections[section].title) || slice_is(names[i], "all") ||
            slice_is(names[i], "everything") || (is_default && slice_is(names[i], "default")))
            return true;
    return count == 0 && is_default;
}

void info_write(struct info *info, const struct slice *names, size_t count) {
    ASSERT(db_uses_token(info->db));
    journal_merge(); /* So that offsets and sizes count the writes just before. */
    for (enum info_section section = 0; section < INFO_SECTION_COUNT; section++) {
        if (!is_wanted(section, names, count)) continue;
        if (info->text.size) buffer_append(&info->text, S("\r\n"));
        info_line(info, "# %s", sections[section].title);
        for (size_t i = 0; i < all_parts.count; i++)
            if (all_parts.items[i].section == section) all_parts.items[i].write(info);
    }
}

void info_reset(void) {
    for (size_t i = 0; i < all_parts.count; i++)
        if (all_parts.items[i].reset) all_parts.items[i].reset();
}
