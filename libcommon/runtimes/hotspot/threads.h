/* Java threads: their names, and the locks that they wait for. */
#pragma once

#include "runtimes/hotspot/jvm.h"

/* The JavaThread on whose stack `sp` lies, or 0. `tid` only serves to remember it. */
uint64_t jvm_thread_of_stack(struct jvm *jvm, int32_t tid, uint64_t sp);

/* See `struct runtime_kind`. */
uint64_t jvm_find_anchor(struct jvm *jvm, int32_t tid, uint64_t sp, struct registers *registers);
void jvm_name_threads(struct runtime *runtime, const struct table *names);
bool jvm_find_lock(struct runtime *runtime, int32_t tid, struct lock_wait *wait);
