/* What differs between versions of Ruby: how to reach a safe point, and another thread's stack. */
#pragma once

#include <ruby.h>
#include <ruby/debug.h>
#include <ruby/version.h>

#include "prof-record/target/sampler/sampler.h"

/* `job` is what vm_request() will have run. Returns false if this interpreter cannot be sampled. */
bool vm_init(void (*job)(void *unused));

/* Has the calling thread sampled. */
void vm_enter(void);

/* The `request` of struct interpreter_hooks. */
void vm_request(struct thread_handle handle);

/* As rb_profile_frames(), of any thread while the caller has the lock. Negative on failure. */
int vm_frames(struct thread_handle handle, int limit, VALUE *frames, int *lines);

/* Whether a thread that does not run is known by its leaf frame to be waiting for the lock. */
bool vm_shows_preemption(struct thread_handle handle, VALUE leaf);

/* Called whenever the garbage collector marks. */
void vm_before_marking(void);
