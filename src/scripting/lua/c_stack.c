#include "scripting/lua/c_stack.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>

#include "base/macros.h"

/* The worst case is 225 nested sorts of a huge table, which take 0.6 MB, and then a pattern
 * with the most repetitions, or 1,000 levels of nested data. */
enum { ROOM = (IS_SANITIZED ? 5 * 1024 : 1536) * 1024 };

static uintptr_t find_stack_end(void) {
    pthread_attr_t attributes;
    void *end;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes)) return 0; /* Main's needs /proc. */
    pthread_attr_getstack(&attributes, &end, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)end;
}

bool c_stack_has_room(void) {
    static _Thread_local uintptr_t lowest_frame;
    if (UNLIKELY(!lowest_frame)) lowest_frame = find_stack_end() + ROOM;
    return (uintptr_t)__builtin_frame_address(0) >= lowest_frame;
}

#ifdef __SANITIZE_THREAD__
/* Lua raises errors with the fortified longjmp, which GCC's ThreadSanitizer does not see. Its own
 * record of the stack would keep the frames of each error, until it overflowed. */
void visible_longjmp(jmp_buf place, int value) __asm__("__longjmp_chk");
void visible_longjmp(jmp_buf place, int value) { longjmp(place, value); }
#endif
