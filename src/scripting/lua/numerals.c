/* Lua turns a number into text with sprintf, which takes longer than a command does.
 * Scripts do that for every id that goes into a key, so the linker sends those calls here. */
#include "scripting/lua/numerals.h"

#include <stdarg.h>
#include <stdio.h>

#include "scripting/lua/vm.h"
#include "text/number.h"

static const double FEWEST_WITH_EXPONENT = 1e14; /* For LUA_NUMBER_FMT. */

static int print_number(char *out, size_t room, double number) {
    int64_t integer = vm_truncate(number);
    if (integer == 0 || (double)integer != number || !(number < FEWEST_WITH_EXPONENT) ||
        !(number > -FEWEST_WITH_EXPONENT))
        return snprintf(out, room, LUA_NUMBER_FMT, number);
    struct slice digits = INT_SLICE(integer);
    REQUIRE(digits.size < room);
    *(char *)mempcpy(out, digits.data, digits.size) = '\0';
    return (int)digits.size;
}

__attribute__((used)) int numerals_print(char *out, int checks, size_t room, const char *format,
                                         ...) {
    va_list values;
    va_start(values, format);
    room = MIN(room, INT32_MAX);
    int size = strcmp(format, LUA_NUMBER_FMT) == 0 ? print_number(out, room, va_arg(values, double))
                                                   : vsnprintf(out, room, format, values);
    va_end(values);
    REQUIRE(size < 0 || (size_t)size < room);
    return size;
}
