#include "extensions/timeseries/series_type.h"

#include "extensions/timeseries/value/defaults.h"
#include "extensions/timeseries/value/series_rdb.h"
#include "store/changelog/events.h"

enum status series_reject_type(struct args *args) {
    return args_fail(args, "ERR %s", status_text(ERR_WRONG_TYPE));
}

static struct series_body *required(const struct series *series, struct args *args) {
    if (!series) series_reject_type(args);
    if (series && !series->body) args_fail(args, TSDB_ERROR("the key does not exist"));
    return series ? series->body : NULL;
}

const struct series_body *series_to_read(struct db *db, struct slice key, struct args *args) {
    return required(db_read_series(db, key), args);
}

struct series_body *series_to_edit(struct db *db, struct slice key, struct edit *edit,
                                   struct args *args) {
    return required(db_edit_series(db, key, edit), args);
}

static void each_tag(union value value, name_visitor *visit, void *context) {
    const struct series_body *series = value.body;
    for (struct label label = {0}; labels_next(series->labels, &label);) visit(label.tag, context);
}

extern const struct link_calls series_link_calls;

struct type_descriptor series_type = {
    .id = NEXT_TYPE,
    .ops = &series_ops,
    .codec = &series_codec,
    .event_class = EVENT_MODULE,
    .group = "timeseries",
    .module = "timeseries",
    .acl_category = "timeseries",
    .commands = (const struct command *const[]){series_write_commands, series_rule_commands,
                                                series_read_commands, series_label_commands, NULL},
    .settings = series_settings,
    .links = &series_link_calls,
    .each_tag = each_tag,
};
