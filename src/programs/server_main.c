/* cinnabar-server */
#include <openssl/crypto.h>
#include <stdio.h>

#include "server/config/config_file.h"
#include "server/config/reference.h"
#include "server/lifecycle/server.h"
#include "server/process/alias.h"
#include "server/process/process.h"
#include "server/process/title.h"

static const char usage[] =
    "Usage: cinnabar-server [file.conf] [--name value ...] [-]\n"
    "       cinnabar-server --help | --version | --list-commands | --list-settings\n\n"
    "Flags override the file, and - reads more of it from standard input.\n";

/* Redis's server has these other jobs. */
static void refuse_other_modes(int argc, char **argv) {
    const char *first = argc > 1 ? argv[1] : "";
    if (!strcmp(first, "--test-memory"))
        process_fail("--test-memory is not supported: use a tool such as memtester");
    if (!strcmp(first, "--check-system"))
        process_fail("--check-system is not supported: its checks of the kernel are Redis's own");
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], "--sentinel")) process_fail("--sentinel: there is no Sentinel mode");
}

int main(int argc, char **argv) {
    server_register();
    title_hide_secrets(argc, argv);
    alias_adopt(argv[0]);
    const char *first = argc > 1 ? argv[1] : "";
    if (!strcmp(first, "--help") || !strcmp(first, "-h")) {
        fputs(usage, stdout);
        reference_print_settings_help();
    } else if (!strcmp(first, "--version") || !strcmp(first, "-v")) {
        alias_print_version();
    } else if (!strcmp(first, "--list-commands")) {
        reference_list_commands();
    } else if (!strcmp(first, "--list-settings")) {
        reference_list_settings();
    } else {
        refuse_other_modes(argc, argv);
        OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL); /* Workers still run during exit. */
        config_load(argc - 1, argv + 1);
        title_start(config_file_path());
        server_run();
    }
    return 0;
}
