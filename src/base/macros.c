#include "base/macros.h"

#include "base/log.h"

void require_failed(const char *condition, const char *file, int line) {
    log_panic("%s:%d: assertion failed: %s", file, line, condition);
}
