/* The names of Java threads, and the locks that they wait for. See `struct runtime_kind`. */
#pragma once

#include "runtimes/hotspot/jvm.h"

void jvm_name_threads(const struct jvm *jvm, const struct table *names);
bool jvm_find_lock(struct jvm *jvm, int32_t tid, struct lock_wait *wait);
