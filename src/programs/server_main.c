/* cinnabar-server */
#include <openssl/crypto.h>
#include <stdio.h>

#include "base/version.h"
#include "server/config/config_file.h"
#include "server/config/reference.h"
#include "server/lifecycle/server.h"

static const char usage[] =
    "Usage: cinnabar-server [file.conf] [--name value ...] [-]\n"
    "       cinnabar-server --help | --version | --list-commands | --list-settings\n\n"
    "Flags override the file, and - reads more of it from standard input.\n";

int main(int argc, char **argv) {
    server_register();
    const char *first = argc > 1 ? argv[1] : "";
    if (!strcmp(first, "--help") || !strcmp(first, "-h")) {
        fputs(usage, stdout);
        reference_print_settings_help();
    } else if (!strcmp(first, "--version") || !strcmp(first, "-v")) {
        puts("Cinnabar server v=" CINNABAR_VERSION " redis=" REDIS_COMPATIBLE_VERSION);
    } else if (!strcmp(first, "--list-commands")) {
        reference_list_commands();
    } else if (!strcmp(first, "--list-settings")) {
        reference_list_settings();
    } else {
        OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL); /* Workers still run during exit. */
        config_load(argc - 1, argv + 1);
        server_run();
    }
    return 0;
}
