#include "server/process/title.h"

#include <errno.h>

#include "formats/directives.h"
#include "os/command_line.h"
#include "settings/settings.h"

static _Atomic int64_t is_wanted = true;
static const char *template = "{title} {listen-addr} {server-mode}", *config_path = "";

/* Secrets */

static bool is_secret(struct slice line) {
    struct words words = {0};
    bool has_name = words_split(&words, line) && words.list.count > 0;
    const struct setting *setting = has_name ? settings_find(words.list.items[0]) : NULL;
    words_free(&words);
    return setting && setting->flags & SETTING_SECRET;
}

static void add_word(struct buffer *words, struct slice word) {
    buffer_append(words, word);
    buffer_append_byte(words, '\0');
}

/* Returns how many arguments the flag takes. A secret's value may be inside the first. */
static int add_flag(struct buffer *words, int count, char **arguments) {
    struct buffer line = {0};
    int taken = directives_from_flag(count, arguments, &line);
    if (is_secret(buffer_slice(&line))) {
        add_word(words, (struct slice){arguments[0], strcspn(arguments[0], " \t\r\n")});
        add_word(words, S("*"));
    } else {
        for (int i = 0; i < taken; i++) add_word(words, slice_of(arguments[i]));
    }
    buffer_free(&line);
    return taken;
}

void title_hide_secrets(int argc, char **argv) {
    command_line_detach(argv);
    struct buffer words = {0};
    int at = 0;
    add_word(&words, slice_of(argv[at++]));
    if (at < argc && argv[at][0] != '-') add_word(&words, slice_of(argv[at++])); /* The file. */
    if (at < argc && !strcmp(argv[at], "-")) add_word(&words, slice_of(argv[at++]));
    while (at < argc) at += add_flag(&words, argc - at, argv + at);
    command_line_show_words(buffer_slice(&words));
    buffer_free(&words);
}

/* The template. The ports belong to a higher layer, so they are read as CONFIG GET would. */

static void add_listen_address(struct buffer *out) {
    int64_t port = *settings_find(S("port"))->number;
    if (!port) port = *settings_find(S("tls-port"))->number;
    struct slice addresses = slice_of(*settings_find(S("bind"))->text);
    struct slice first = addresses.size ? slice_split(&addresses, ' ') : S("*");
    if (port)
        buffer_printf(out, "%.*s:%d", SLICE_ARGS(first), (int)port);
    else
        buffer_printf(out, "unixsocket:%s", *settings_find(S("unixsocket"))->text);
}

static bool add_variable(struct buffer *out, struct slice name) {
    if (slice_equal(name, S("title")))
        buffer_append(out, slice_of(program_invocation_name));
    else if (slice_equal(name, S("listen-addr")))
        add_listen_address(out);
    else if (slice_equal(name, S("config-file")))
        buffer_append(out, *config_path ? slice_of(config_path) : S("-"));
    else if (slice_equal(name, S("port")) || slice_equal(name, S("tls-port")) ||
             slice_equal(name, S("unixsocket")))
        setting_format(settings_find(name), out);
    else if (slice_equal(name, S("server-mode")))
        buffer_append(out, *settings_find(S("cluster-enabled"))->number ? S("[cluster]") : S(""));
    else
        return false;
    return true;
}

/* "{{" stands for "{". Fails on an unknown variable. Spaces at either end are dropped. */
static bool expand(struct slice text, struct buffer *out) {
    while (text.size) {
        char byte = text.data[0];
        text = slice_skip(text, 1);
        if (byte != '{') {
            buffer_append_byte(out, byte);
        } else if (slice_starts_with(text, S("{"))) {
            buffer_append_byte(out, byte);
            text = slice_skip(text, 1);
        } else if (!memchr(text.data, '}', text.size) ||
                   !add_variable(out, slice_split(&text, '}'))) {
            return false;
        }
    }
    buffer_drop_front(out, strspn(buffer_text(out), " "));
    while (out->size && out->data[out->size - 1] == ' ') out->size--;
    return true;
}

void title_refresh(void) {
    struct buffer title = {0};
    if (is_wanted && expand(slice_of(template), &title) && title.size)
        command_line_show_title(buffer_slice(&title));
    buffer_free(&title);
}

void title_start(const char *config_file_path) {
    config_path = config_file_path;
    title_refresh();
}

/* A title may not be empty. But {unixsocket} passes, since a later line of the file may set it. */
static const char *check_template(struct slice text) {
    struct buffer title = {0};
    struct slice socket = S("{unixsocket}");
    bool is_valid = expand(text, &title) &&
                    (title.size || memmem(text.data, text.size, socket.data, socket.size));
    buffer_free(&title);
    return is_valid ? NULL : "template format is invalid or contains unknown variables";
}

static const char *apply_template(void) {
    title_refresh();
    return NULL;
}

// clang-format off
const struct setting title_settings[] = {
    {"set-proc-title", SETTING_BOOL, &is_wanted, .flags = SETTING_FIXED,
     .summary = "Whether ps shows a title in place of the arguments. It never shows passwords."},
    {"proc-title-template", SETTING_TEXT, .text = &template, .parse = check_template,
     .apply = apply_template,
     .summary = "That title, with {title}, {listen-addr}, {server-mode}, {port}, {tls-port}, "
                "{unixsocket} and {config-file} filled in."},
    {0},
};
// clang-format on
