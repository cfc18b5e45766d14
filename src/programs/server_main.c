/* cinnabar-server */
#include <stdio.h>

#include "base/version.h"
#include "engine/settings.h"
#include "server/config_file.h"
#include "server/server.h"

static void print_help(void) {
    puts("Usage: cinnabar-server [file.conf] [--name value ...] [-]\n"
         "       cinnabar-server --help | --version\n\n"
         "Flags override the file, and - reads more of it from standard input.\n"
         "The settings, with their defaults:\n");
    struct buffer value = {0};
    for (size_t i = 0; i < settings_count(); i++) {
        const struct setting *setting = settings_at(i);
        value.size = 0;
        setting_format(setting, &value);
        printf("  --%s %s\n      %s\n", setting->name, value.size ? buffer_text(&value) : "\"\"",
               setting->summary);
    }
    buffer_free(&value);
}

static bool is_either(const char *argument, const char *one, const char *other) {
    return argument && (strcmp(argument, one) == 0 || strcmp(argument, other) == 0);
}

int main(int argc, char **argv) {
    server_register();
    if (is_either(argv[1], "--help", "-h")) {
        print_help();
    } else if (is_either(argv[1], "--version", "-v")) {
        puts("Cinnabar server v=" CINNABAR_VERSION " redis=" REDIS_COMPATIBLE_VERSION);
    } else {
        config_load(argc - 1, argv + 1);
        server_run();
    }
    return 0;
}
