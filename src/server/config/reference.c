#include "server/config/reference.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/registry/registry.h"
#include "settings/settings.h"

enum { LINE_WIDTH = 80, FOREIGN = SETTING_INERT | SETTING_UNSUPPORTED };

static void print_default(const struct setting *setting, const char *if_empty) {
    struct buffer value = {0};
    setting_format(setting, &value);
    fputs(value.size ? buffer_text(&value) : if_empty, stdout);
    buffer_free(&value);
}

/* For people */

static void print_names(const char *heading, enum setting_flag flag) {
    printf("\n%s", heading);
    size_t column = LINE_WIDTH;
    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        if (!(setting->flags & flag)) continue;
        if (column + strlen(setting->name) >= LINE_WIDTH) column = (size_t)printf("\n ");
        column += (size_t)printf(" %s", setting->name);
    }
    putchar('\n');
}

void reference_print_settings_help(void) {
    puts("The settings, with their defaults:\n");
    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        if (setting->flags & FOREIGN) continue;
        printf("  --%s ", setting->name);
        print_default(setting, setting->kind == SETTING_LINES ? "..." : "\"\"");
        printf("\n      %s\n", setting->summary);
    }
    print_names("Redis's settings that are accepted, but have no effect:", SETTING_INERT);
    print_names("Redis's settings that are refused, but for one value:", SETTING_UNSUPPORTED);
}

/* For programs */

void reference_list_commands(void) {
    puts("name\tgroup\tsyntax\tsummary\tcategories");
    for (unsigned id = 0; id < registry_count(); id++) {
        const struct known_command *command = registry_at(id);
        const struct command *row = &command->row;
        printf("%s\t%s\t%s\t%s\t", command->full_name, command->group,
               row->syntax ? row->syntax : "", row->summary);
        for (unsigned bit = 0, count = 0; acl_category_names()[bit]; bit++)
            if (command->categories >> bit & 1)
                printf("%s%s", count++ ? " " : "", acl_category_names()[bit]);
        putchar('\n');
    }
}

static void print_values(const struct setting *setting) {
    if (setting->kind == SETTING_INT || setting->kind == SETTING_BYTES)
        printf("%" PRId64 " %" PRId64, setting->min, setting->max);
    for (size_t i = 0; setting->choices && setting->choices[i]; i++)
        printf("%s%s", i ? " " : "", setting->choices[i]);
}

static const char *status_of(const struct setting *setting) {
    if (setting->flags & SETTING_INERT) return "inert";
    if (setting->flags & SETTING_UNSUPPORTED) return "unsupported";
    if (setting->flags & SETTING_FIXED || setting->kind == SETTING_LINES) return "fixed";
    return setting->flags & SETTING_PROTECTED ? "protected" : "live";
}

void reference_list_settings(void) {
    static const char *const kinds[] = {
        [SETTING_BOOL] = "bool",     [SETTING_INT] = "int",   [SETTING_BYTES] = "bytes",
        [SETTING_CHOICE] = "choice", [SETTING_TEXT] = "text", [SETTING_CUSTOM] = "text",
        [SETTING_LINES] = "lines"};
    puts("name\talias\tstatus\tkind\tvalues\tdefault\tsummary");
    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        printf("%s\t%s\t%s\t%s\t", setting->name, setting->alias ? setting->alias : "",
               status_of(setting), kinds[setting->kind]);
        print_values(setting);
        putchar('\t');
        print_default(setting, "");
        printf("\t%s\n", setting->summary);
    }
}
