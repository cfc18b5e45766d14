/* fuzz.h: what libFuzzer calls. A target states its properties with REQUIRE. */
#pragma once
#include <stdint.h>

#include "base/macros.h"
#include "base/slice.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Names a target's two functions: `void start(void)` and `void test(struct slice input)`. */
#define FUZZ(start, test)                                                                          \
    int LLVMFuzzerInitialize(int *argc, char ***argv) {                                            \
        start();                                                                                   \
        return 0;                                                                                  \
    }                                                                                              \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {                                 \
        test((struct slice){(const char *)data, size});                                            \
        return 0;                                                                                  \
    }

/* Consumes a byte, or gives 0 if there is none. */
static inline uint8_t take_byte(struct slice *input) {
    if (input->size == 0) return 0;
    input->size--;
    return (uint8_t)*input->data++;
}
