/* thread_slot.h: a small number for each thread, which indexes per-thread state. */
#pragma once

enum { THREAD_SLOTS = 96 };

/* Unique among running threads. The main thread has 0, and thread_start gives out the rest. */
extern _Thread_local unsigned thread_slot;
