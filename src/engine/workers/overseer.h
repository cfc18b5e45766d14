/* overseer.h: the thread that makes workers follow the load. It calls for a spare when a slow
 * command holds a worker, sets how many reactors are in use, and evens out their load. */
#pragma once

void overseer_start(
    void (*call_spare)(void)); /* That is called again and again, and never waits. */
