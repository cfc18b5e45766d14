/* numerals.h: stands in for the fortified sprintf that Debian's Lua calls. */
#pragma once
#include <stddef.h>

int numerals_print(char *out, int checks, size_t room, const char *format,
                   ...) __asm__("__wrap___sprintf_chk");
