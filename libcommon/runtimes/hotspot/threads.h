/* The names of Java threads, and the locks that they wait for. See `struct runtime_kind`. */
#pragma once

#include "runtimes/runtime.h"

void hotspot_name_threads(struct runtime *runtime, const struct table *names);
bool hotspot_find_lock(struct runtime *runtime, int32_t tid, struct lock_wait *wait);
