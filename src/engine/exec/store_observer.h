/* store_observer.h: passes the store's changes on to watchers, blocked clients, trackers and
 * subscribers, and finishes what a command has left to do before its unlock. */
#pragma once

void store_observer_install(void); /* Call it once, at start. */
