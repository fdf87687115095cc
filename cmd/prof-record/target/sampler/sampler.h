/*
 * What the samplers of all languages share. It runs inside the interpreter.
 *
 * A thread of its own, the ticker, sleeps until a recorder asks for samples. Then it notes, once a
 * period, how each of the interpreter's threads spends its time, and asks for a call at the next
 * safe point. There the stack is walked, and sent with that time. No signal is used.
 */
#pragma once

#include <stdatomic.h>

#include "prof-record/target/sampler/stack.h"
#include "prof-record/target/sampler/thread_times.h"

/* How an interpreter knows a thread. `context` is never NULL, and tells threads apart. */
struct thread_handle {
	void *context;
	uintptr_t object;
};

struct sampled_thread {
	struct thread_handle handle; /* zeroed if it is not being sampled */
	atomic_bool awaits_lock;     /* for the interpreter to keep up to date, if it can */
	atomic_bool is_due;	     /* it has time that no sample stands for yet */

	/* The rest is the sampler's own. */
	bool is_taken;
	bool is_parked; /* it has not run since `stack` was walked, so the ticker can repeat that */
	int64_t sent_at;
	char name[16]; /* as last sent */
	struct profpipe_slot *slot;
	struct thread_times times;
	struct script_stack stack;
};

/* These are called with the sampler's lock held, and must return. */
struct interpreter_hooks {
	enum sampled_language language;
	/* Arranges for a call at the thread's next safe point. Any thread may be the caller. */
	void (*request)(struct thread_handle handle);
	/* At a safe point. Adds no frame if the thread has ended. */
	void (*walk)(struct thread_handle handle, struct script_stack *stack);
	/* Whether garbage is being collected, asked by the ticker. May be NULL. */
	bool (*is_collecting)(void);
};

/* Comes first, and once. `hooks` must last. */
void sampler_init(const struct interpreter_hooks *hooks);

/* Has the calling thread sampled under this handle. NULL if it cannot be. */
struct sampled_thread *sampler_enter(struct thread_handle handle);

/* Ends the sampling of the thread that has this context, after which no hook is given it. */
void sampler_leave(const void *context);

/* The calling thread, or NULL if it is not sampled. After a fork, this starts the ticker anew. */
struct sampled_thread *sampler_current(void);

/* At a safe point: samples the calling thread, if it is due. */
void sampler_sample_current(void);

/* The same for all threads. Only for interpreters in which the others stand still meanwhile. */
void sampler_sample_all(void);

/* Gives each thread's object to `visit`. It takes no lock. */
void sampler_visit_objects(void (*visit)(uintptr_t object));

/* Returns when no call of a hook that had begun on another thread is left. */
void sampler_synchronize(void);

/* For good. After a failure, recorders tell their users of it. */
void sampler_stop(bool has_failed);
bool sampler_is_stopped(void);

/* Whether samples are being taken for a recorder. */
bool sampler_is_recording(void);

/* Whether a recorder wants samples. One that only invited the process gets time to say so. */
bool sampler_is_leased(void);

/* As in profpipe-c(3), at a safe point. Time that has passed goes under the labels that it had. */
void sampler_label(const char *key, const char *value);
void sampler_region_begin(const char *name);
void sampler_region_end(void);

/* For a new thread of the interpreter, which may run on a used thread of the system. */
void sampler_clear_labels(void);
