/* client_info.h: INFO's figures about all clients together. They are sampled, so that INFO need not
 * visit each. */
#pragma once
#include <stdint.h>

void client_info_sample(void); /* From one thread, at least once a second. */

/* The large strings that replies share with their keys, and those that no key holds any more. */
struct shared_output {
    int64_t bytes, orphaned_bytes;
};

struct shared_output client_info_shared_output(void); /* Not a sample: it visits each client. */
