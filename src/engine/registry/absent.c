#include "engine/registry/absent.h"

#include <strings.h>

/* One that ends with a dot stands for all of a module's commands. */
static const char names[] = "stralgo post host: @search ft. _ft. search. timeseries. bf.load";

bool name_is_absent(struct slice name) {
    name = slice_split(&name, '|');
    for (struct slice rest = slice_of(names); rest.size;) {
        struct slice known = slice_split(&rest, ' ');
        struct slice head = known.data[known.size - 1] == '.' ? slice_head(name, known.size) : name;
        if (head.size == known.size && strncasecmp(head.data, known.data, head.size) == 0)
            return true;
    }
    return false;
}
