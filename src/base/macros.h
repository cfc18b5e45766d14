/* macros.h: the few language helpers that C lacks. */
#pragma once
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define FLATTEN __attribute__((flatten))     /* Inlines every call in it. For measured hot spots. */
#define NOT_INLINE __attribute__((noinline)) /* Keeps a less usual path out of a flattened one. */
#define COLD __attribute__((cold, noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum { CACHE_LINE = 64 };

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define IS_SANITIZED 1
#else
#define IS_SANITIZED 0
#endif

/* An assertion that stays on in release builds: stopping beats serving wrong data. */
#define REQUIRE(condition)                                                                         \
    (LIKELY(condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))

/* Tests use a checked build, which has lock ranks, pause points and ASSERT. */
#ifdef CHECKED
#define IS_CHECKED 1
#else
#define IS_CHECKED 0
#endif

/* For lock rules and invariants. A release compiles the condition, but never evaluates it. */
#define ASSERT(condition)                                                                          \
    (!IS_CHECKED || (condition) ? (void)0 : require_failed(#condition, __FILE__, __LINE__))

_Noreturn void require_failed(const char *condition, const char *file, int line);
