#include "os/command_line.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"

static char *area, *copy;
static size_t arguments_size, area_size;

/* How far the area reaches with those of `strings` that lie one after another from `size` on. */
static size_t extend_over(char **strings, size_t size) {
    for (; *strings == area + size; strings++) size += strlen(*strings) + 1;
    return size;
}

static void point_at_copy(char **string) {
    if (*string >= area && *string < area + area_size) *string = copy + (*string - area);
}

void command_line_detach(char **argv) {
    area = argv[0];
    arguments_size = extend_over(argv, 0);
    area_size = extend_over(environ, arguments_size);
    copy = malloc(area_size); /* Not counted, or used_memory would depend on the environment. */
    REQUIRE(copy);
    memcpy(copy, area, area_size);
    for (char **argument = argv; *argument; argument++) point_at_copy(argument);
    for (char **variable = environ; *variable; variable++) point_at_copy(variable);
    point_at_copy(&program_invocation_name);
    point_at_copy(&program_invocation_short_name);
}

static void overwrite(struct slice text, size_t room) {
    if (!area) return;
    memset(area, 0, arguments_size);
    text = slice_head(text, room - 1);
    memcpy(area, text.data, text.size);
    area[text.size] = '\0';
}

void command_line_show_words(struct slice words) { overwrite(words, arguments_size); }

/* If the arguments' last byte is not a NUL, the kernel shows one string, however long or short. */
void command_line_show_title(struct slice title) {
    overwrite(title, area_size);
    if (title.size + 1 < arguments_size) area[arguments_size - 1] = ' ';
}
