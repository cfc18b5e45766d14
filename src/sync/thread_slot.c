#include "sync/thread_slot.h"

_Thread_local unsigned thread_slot;
