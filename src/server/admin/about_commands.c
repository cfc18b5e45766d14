/* LOLWUT: what this server is made of. */
#include "base/version.h"
#include "engine/registry/command.h"

enum { DEFAULT_RADIUS = 6, MAX_RADIUS = 40 };

/* A crystal, grown by Pascal's triangle modulo 2 and mirrored. */
static void draw_crystal(struct buffer *text, int radius) {
    for (int y = -radius; y <= radius; y++) {
        int row = radius - MAX(y, -y);
        buffer_printf(text, "%*s", radius - row, "");
        for (int x = 0; x <= row; x++)
            buffer_printf(text, "%c%c", (x & row) == x ? '#' : '.', x < row ? ' ' : '\n');
    }
}

static enum status cmd_lolwut(struct db *db, struct args *args, struct reply *reply) {
    if (args_take_with(args, "VERSION", 1)) args_int(args);
    int64_t radius = args_more(args) ? args_int(args) : DEFAULT_RADIUS;
    if (args_error(args)) return args_error(args);
    struct buffer text = {0};
    draw_crystal(&text, (int)MAX(MIN(radius, MAX_RADIUS), 0));
    buffer_append(&text, S("\nCinnabar " CINNABAR_VERSION
                           ", answering as Redis ver. " REDIS_COMPATIBLE_VERSION "\n"));
    return reply_report(reply, &text);
}

// clang-format off
const struct command about_commands[] = {
    {"lolwut", cmd_lolwut, .arity = -1, .flags = CMD_READONLY | CMD_FAST,
     .syntax = "[VERSION version] [size]", .summary = "Draws a crystal, and tells the version."},
    {0},
};
// clang-format on
