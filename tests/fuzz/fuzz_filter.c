/* A vector set's filter, a newline and an element's attributes. */
#include "extensions/vectorset/filter.h"
#include "fuzz.h"
#include "memory/memory.h"

static void start(void) {}

static void test(struct slice input) {
    struct slice text = slice_split(&input, '\n'), fault;
    text.data = memory_copy(text.data, text.size); /* So that its end is guarded too. */
    struct filter *filter = filter_compile(text, &fault);
    if (filter) {
        bool matches = filter_matches(filter, input);
        filter_matches(filter, S("{}"));
        REQUIRE(filter_matches(filter, input) == matches);
    } else {
        REQUIRE(fault.data >= text.data && fault.data + fault.size <= text.data + text.size);
    }
    filter_destroy(filter);
    memory_free((void *)text.data);
}

FUZZ(start, test)
