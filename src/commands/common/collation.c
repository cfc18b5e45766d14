#include "commands/common/collation.h"

#include <langinfo.h>

#include "memory/memory.h"
#include "settings/settings.h"

/* Each name is loaded once and never freed, because a script that holds no lock may be using it. */
struct collation {
    const char *name;
    locale_t locale;
    const struct collation *older;
};

static struct collation of_environment = {.name = ""};
static const struct collation *newest = &of_environment;
static const struct collation *_Atomic chosen = &of_environment;

locale_t collation_locale(void) { return chosen->locale; }

/* Fails for an unknown name. Gives NULL for a locale that orders by bytes, as C.UTF-8 does too. */
static bool load(const char *name, locale_t *locale) {
    *locale = newlocale(LC_COLLATE_MASK, name, NULL);
    if (!*locale) return false;
    struct slice full_name = slice_of(nl_langinfo_l(NL_LOCALE_NAME(LC_COLLATE), *locale));
    if (slice_equal(slice_split(&full_name, '.'), S("C"))) {
        freelocale(*locale);
        *locale = NULL;
    }
    return true;
}

/* Containers often have a LANG whose locale is not installed. That counts as "C". */
__attribute__((constructor)) static void load_from_environment(void) {
    load("", &of_environment.locale);
}

static const struct collation *find_or_load(struct slice name) {
    for (const struct collation *each = newest; each; each = each->older)
        if (slice_equal(slice_of(each->name), name)) return each;
    char *copy = memory_copy_text(name);
    locale_t locale;
    if (strlen(copy) == name.size && load(copy, &locale))
        return newest = NEW(struct collation, copy, locale, newest);
    memory_free(copy);
    return NULL;
}

static const char *parse_name(struct slice name) {
    const struct collation *collation = find_or_load(name);
    if (!collation) return "Invalid locale name";
    chosen = collation;
    return NULL;
}

static void format_name(struct buffer *out) { buffer_append(out, slice_of(chosen->name)); }

const struct setting collation_settings[] = {
    {"locale-collate", SETTING_CUSTOM, .parse = parse_name, .format = format_name,
     .summary = "The locale by which SORT ALPHA and scripts order text. Empty takes it from "
                "LC_ALL, LC_COLLATE or LANG."},
    {0},
};
