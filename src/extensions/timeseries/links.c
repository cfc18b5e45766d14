#include "extensions/timeseries/links.h"

#include "store/databases.h"

/* Which links are live */

static struct series_body *body_of(const struct edit *edit) { return edit->value->body; }

struct linked linked_to_edit(const struct edit *edit) {
    return (struct linked){edit->db, edit->key, body_of(edit), .is_writer = true};
}

static const struct entry *live_entry(struct db *db, struct slice key) {
    int db_id = db_selected(db);
    return db_has_live_key(db, db_id, key) ? db_stored_entry(db, db_id, key) : NULL;
}

/* The other series at a key, or NULL. */
static const struct series_body *peer_of(struct linked self, struct slice key) {
    const struct entry *entry =
        self.is_writer ? db_inspect(self.db, key) : live_entry(self.db, key);
    if (!entry || entry_type(entry) != series_type.id) return NULL;
    return entry_value(entry)->body == self.series ? NULL : entry_value(entry)->body;
}

const struct rule *link_feeding(struct linked destination) {
    struct slice key = series_source(destination.series);
    const struct series_body *source = key.data ? peer_of(destination, key) : NULL;
    if (!source) return NULL;
    size_t index = series_find_rule(source, destination.key);
    return index < series_rule_count(source) ? &source->links->rules[index] : NULL;
}

bool link_is_live(struct linked source, const struct rule *rule) {
    const struct series_body *destination = peer_of(source, rule->destination);
    return destination && series_source(destination).data &&
           slice_equal(series_source(destination), source.key);
}

size_t links_count_live_rules(struct linked source) {
    size_t count = 0;
    for (size_t i = 0; i < series_rule_count(source.series); i++)
        count += link_is_live(source, &source.series->links->rules[i]);
    return count;
}

struct range_source links_range_source(struct linked series, bool wants_latest) {
    struct range_source source = {series_retained(series.series)};
    const struct rule *rule = wants_latest ? link_feeding(series) : NULL;
    source.has_latest = rule && rule_latest(rule, &source.latest) &&
                        timeline_ends_before(&series.series->timeline, source.latest.time);
    return source;
}

/* Pruning */

static void prune_source(struct series_body *series, struct linked self) {
    if (series_source(series).data && !link_feeding(self))
        series_set_source(series, (struct slice){0});
}

static void prune(struct series_body *series, struct linked self) {
    prune_source(series, self);
    for (size_t i = series_rule_count(series); i-- > 0;)
        if (!link_is_live(self, &series->links->rules[i])) series_remove_rule(series, i);
}

void links_prune(struct edit *edit) { prune(body_of(edit), linked_to_edit(edit)); }

void links_connect(struct edit *source, struct edit *destination, enum aggregator aggregator,
                   struct bucketing bucketing) {
    struct rule rule = rule_create(destination->key, aggregator, bucketing);
    series_add_rule(body_of(source), &rule);
    series_set_source(body_of(destination), source->key);
}

/* Writing to destinations */

static size_t apply(struct series_body *destination, const struct revised_bucket *bucket) {
    struct time_span instant = {bucket->sample.time, bucket->sample.time};
    if (bucket->action == BUCKET_DELETE) return series_delete(destination, instant);
    struct sample_batch found;
    if (bucket->action == BUCKET_UPDATE &&
        !timeline_read(&destination->timeline, &instant, false, &found))
        return 0;
    return series_put(destination, bucket->sample, NO_DUPLICATE_POLICY) == PUT_DONE;
}

/* Returns false if the link is dead. */
static NOT_INLINE bool deliver(struct edit *source, const struct rule *rule,
                               const struct revision *revision) {
    if (!link_is_live(linked_to_edit(source), rule)) return false;
    struct edit edit;
    struct series_body *destination = db_edit_series(source->db, rule->destination, &edit)->body;
    size_t changes = series_delete(destination, revision->cleared);
    for (size_t i = 0; i < revision->count; i++)
        changes += apply(destination, &revision->buckets[i]);
    db_commit(&edit, "ts.add:dest", changes > 0);
    return true;
}

static bool revise(struct edit *source, struct rule *rule, struct time_span changed) {
    struct revision revision = rule_revise(rule, series_retained(body_of(source)), changed);
    return deliver(source, rule, &revision);
}

/* Most samples only add to an open bucket, and then the destination is not even looked up. */
static bool pass_on(struct edit *source, struct rule *rule, struct sample sample,
                    int64_t old_last_time) {
    if (LIKELY(sample.time > old_last_time && !rule_awaits(rule, sample))) {
        struct sample closed;
        return !rule_append(rule, sample, old_last_time, &closed) ||
               deliver(source, rule, &(struct revision){NO_TIME, 1, {{closed, BUCKET_PUT}}});
    }
    /* A replica may be unable to rewind where its master can, and must prune the same links. */
    if (sample.time == old_last_time && rule_try_rewind(rule, series_retained(body_of(source))))
        return link_is_live(linked_to_edit(source), rule);
    return revise(source, rule, (struct time_span){sample.time, sample.time});
}

void links_pass_on_sample(struct edit *edit, struct sample sample, int64_t old_last_time) {
    struct series_body *series = body_of(edit);
    prune_source(series, linked_to_edit(edit));
    for (size_t i = 0; i < series_rule_count(series); i++)
        if (!pass_on(edit, &series->links->rules[i], sample, old_last_time))
            series_remove_rule(series, i--);
}

void links_pass_on_deletion(struct edit *edit, struct time_span span) {
    struct series_body *series = body_of(edit);
    links_prune(edit);
    for (size_t i = 0; i < series_rule_count(series); i++)
        revise(edit, &series->links->rules[i], span);
}

/* For the store */

static void each_link(union value value, name_visitor *visit, void *context) {
    const struct series_body *series = value.body;
    if (LIKELY(!series->links)) return;
    if (series->links->source.data) visit(series->links->source, context);
    for (size_t i = 0; i < series->links->rule_count; i++)
        visit(series->links->rules[i].destination, context);
}

static void forget_links(union value *value) { series_unlink(value->body); }

/* A dead link goes first, or under the new name its other end might happen to agree. */
static void follow_rename(struct db *db, struct slice from, struct slice to) {
    struct edit edit, peer_edit;
    struct series_body *series = db_edit_series(db, to, &edit)->body;
    prune(series, (struct linked){db, from, series, .is_writer = true});
    if (series_source(series).data) {
        struct series_body *source = db_edit_series(db, series_source(series), &peer_edit)->body;
        size_t stale = series_find_rule(source, to);
        if (stale < series_rule_count(source)) series_remove_rule(source, stale);
        series_redirect_rule(source, series_find_rule(source, from), to);
    }
    for (size_t i = 0; i < series_rule_count(series); i++) {
        struct slice destination = series->links->rules[i].destination;
        series_set_source(db_edit_series(db, destination, &peer_edit)->body, to);
    }
}

const struct link_calls series_link_calls = {each_link, forget_links, follow_rename};
