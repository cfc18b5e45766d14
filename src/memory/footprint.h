/* footprint.h: the memory of the whole process, in bytes, as the kernel counts and limits it. */
#pragma once
#include <stddef.h>

struct footprint {
    size_t mapped, resident;
};

struct footprint footprint_read(void); /* Zeros if it cannot be read. */
size_t footprint_address_limit(void);  /* On `mapped`, as ulimit -v sets it, or else SIZE_MAX. */
