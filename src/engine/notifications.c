#include "engine/notifications.h"

#include "engine/pubsub.h"
#include "engine/settings.h"
#include "store/events.h"

enum {
    BY_KEY = 1 << 20,
    BY_EVENT = 1 << 21,
    USUAL_CLASSES = EVENT_GENERIC | EVENT_STRING | EVENT_LIST | EVENT_SET | EVENT_HASH |
                    EVENT_ZSET | EVENT_EXPIRED | EVENT_EVICTED | EVENT_STREAM | EVENT_MODULE,
};

/* In the order that CONFIG GET gives them. */
static const struct {
    char letter;
    unsigned bits;
} letters[] = {
    {'A', USUAL_CLASSES},     {'g', EVENT_GENERIC},      {'$', EVENT_STRING}, {'l', EVENT_LIST},
    {'s', EVENT_SET},         {'h', EVENT_HASH},         {'z', EVENT_ZSET},   {'x', EVENT_EXPIRED},
    {'e', EVENT_EVICTED},     {'t', EVENT_STREAM},       {'d', EVENT_MODULE}, {'n', EVENT_NEW},
    {'o', EVENT_OVERWRITTEN}, {'c', EVENT_TYPE_CHANGED}, {'K', BY_KEY},       {'E', BY_EVENT},
    {'m', EVENT_MISS},
};

static _Atomic unsigned chosen;

static void publish(struct db *db, const char *prefix, struct slice subject, struct slice message) {
    struct buffer channel = {0};
    buffer_printf(&channel, "__%s@%d__:", prefix, db_index(db));
    buffer_append(&channel, subject);
    pubsub_publish_later(db, false, buffer_slice(&channel), message);
    buffer_free(&channel);
}

void notifications_publish(struct db *db, const char *event, struct slice key) {
    if (chosen & BY_KEY) publish(db, "keyspace", key, slice_of(event));
    if (chosen & BY_EVENT) publish(db, "keyevent", slice_of(event), key);
}

static const char *parse_letters(struct slice text) {
    unsigned bits = 0;
    for (size_t at = 0; at < text.size; at++) {
        size_t i = 0;
        while (i < COUNT_OF(letters) && letters[i].letter != text.data[at]) i++;
        if (i == COUNT_OF(letters))
            return "Invalid event class character. Use 'Ag$lshzxeKEtmdnoc'.";
        bits |= letters[i].bits;
    }
    chosen = bits;
    db_wanted_events = bits & (BY_KEY | BY_EVENT) ? bits : 0;
    return NULL;
}

static void format_letters(struct buffer *out) {
    unsigned left = chosen;
    for (size_t i = 0; i < COUNT_OF(letters); i++) {
        if ((left & letters[i].bits) != letters[i].bits) continue;
        buffer_append_byte(out, letters[i].letter);
        left &= ~letters[i].bits;
    }
}

const struct setting notification_settings[] = {
    {"notify-keyspace-events", SETTING_CUSTOM, .parse = parse_letters, .format = format_letters,
     .summary = "Which changes to keys are published, as Redis's class letters."},
    {0},
};
