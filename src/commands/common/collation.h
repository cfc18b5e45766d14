/* collation.h: the order of text that `locale-collate` chooses, for SORT ALPHA and for scripts.
 * Threads: any. The process's own locale stays "C". */
#pragma once
#include <locale.h>

/* Returns NULL while text is ordered by its bytes. A locale stays valid for good, and only its
 * LC_COLLATE differs from "C". */
locale_t collation_locale(void);
