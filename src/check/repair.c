#include "check/repair.h"

#include <errno.h>

#include "check/report.h"

static bool cut(const char *path, size_t size) {
    struct aof_file file;
    if (!open_or_report(&file, path)) return false;
    struct path copy = aof_spare_path(path, "original");
    bool changes = size < file.bytes.size;
    int failure = changes ? aof_file_cut(&file, size, 0, copy.text) : 0;
    if (failure)
        report(path, "cannot be repaired: %s",
               failure == EBUSY ? "a server is writing to it" : strerror(failure));
    else if (changes)
        report(path, "cut to %zu bytes; the original is %s", size, copy.text);
    aof_file_close(&file);
    return !failure;
}

/* What follows a cut must not be replayed, so the later files are emptied before the cut is
 * made. */
bool repair_cut(const struct path *paths, size_t count, size_t size) {
    while (--count > 0)
        if (!cut(paths[count].text, 0)) return false;
    return cut(paths->text, size);
}
