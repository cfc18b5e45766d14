/* worker_info.h: INFO's figures about the workers and their event loops, in Redis's terms. */
#pragma once

void worker_info_sample(void); /* About ten times a second, from one thread. */
