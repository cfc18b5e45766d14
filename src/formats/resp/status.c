#include "formats/resp/status.h"

const char *status_text(enum status status) {
    static const char *const texts[] = {
        [ERR_SYNTAX] = "ERR syntax error",
        [ERR_WRONG_TYPE] = "WRONGTYPE Operation against a key holding the wrong kind of value",
        [ERR_NO_SUCH_KEY] = "ERR no such key",
        [ERR_NOT_INTEGER] = "ERR value is not an integer or out of range",
        [ERR_NOT_FLOAT] = "ERR value is not a valid float",
        [ERR_OVERFLOW] = "ERR increment or decrement would overflow",
        [ERR_NAN_OR_INFINITY] = "ERR increment would produce NaN or Infinity",
        [ERR_STRING_TOO_LONG] = "ERR string exceeds maximum allowed size (proto-max-bulk-len)",
        [ERR_NO_MEMORY] = "ERR Insufficient memory, failed allocating the value",
        [ERR_SAME_OBJECT] = "ERR source and destination objects are the same",
        [ERR_DB_RANGE] = "ERR DB index is out of range",
        [ERR_COSTLY_PATTERN] =
            "ERR pattern is too costly: over 1024 bytes in a class or after a star",
    };
    return texts[status];
}
