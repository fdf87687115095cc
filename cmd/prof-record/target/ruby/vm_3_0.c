/*
 * Before 3.3, Ruby's calls for profilers work only on the calling thread. They find it through a
 * thread-local variable that libruby exports, so the sampler borrows another thread's value of it.
 */
#include "prof-record/target/ruby/vm.h"

#if RUBY_API_VERSION_CODE < 30300

extern __thread void *ruby_current_ec;
/* NULL once there are several Ractors, whose threads would not stand still for a walk. */
extern void *ruby_single_main_ractor;

enum { PRIMED_JOBS = 32 };

/* What a handle's context points to. */
struct native_thread {
	void **execution_context;
	VALUE preempted_in; /* its leaf frame when its turn last ran out; only ever compared */
};

static __thread struct native_thread own_thread;
static void (*postponed_job)(void *unused);

static void on_end_of_turn(rb_event_flag_t event, VALUE data, VALUE self, ID method, VALUE class)
{
	int line = 0;

	(void)event, (void)data, (void)self, (void)method, (void)class;
	rb_profile_frames(0, 1, &own_thread.preempted_in, &line);
}

bool vm_init(void (*job)(void *unused))
{
	postponed_job = job;
	/* Ruby counts a job before it writes it down, so the place must never hold rubbish. */
	for (int i = 0; i < PRIMED_JOBS; i++)
		rb_postponed_job_register(0, job, NULL);
	rb_add_event_hook(on_end_of_turn, RUBY_INTERNAL_EVENT_SWITCH, Qnil);
	return true;
}

void vm_enter(void)
{
	own_thread = (struct native_thread){ .execution_context = &ruby_current_ec };
	sampler_enter((struct thread_handle){ &own_thread, rb_thread_current() });
}

static void *context_of(struct thread_handle handle)
{
	const struct native_thread *thread = handle.context;

	return __atomic_load_n(thread->execution_context, __ATOMIC_RELAXED);
}

void vm_request(struct thread_handle handle)
{
	void *own = ruby_current_ec;

	if (!ruby_single_main_ractor) {
		sampler_stop(true);
		return;
	}
	ruby_current_ec = context_of(handle);
	if (ruby_current_ec)
		rb_postponed_job_register_one(0, postponed_job, NULL);
	ruby_current_ec = own;
}

int vm_frames(struct thread_handle handle, int limit, VALUE *frames, int *lines)
{
	void *own = ruby_current_ec;

	if (!ruby_single_main_ractor)
		return -1;
	ruby_current_ec = context_of(handle);

	int count = ruby_current_ec ? rb_profile_frames(0, limit, frames, lines) : 0;
	ruby_current_ec = own;
	return count;
}

bool vm_shows_preemption(struct thread_handle handle, VALUE leaf)
{
	const struct native_thread *thread = handle.context;

	return thread->preempted_in == leaf;
}

/* The ticker may be using the context of a fiber that has just ended, which must not be freed. */
void vm_before_marking(void)
{
	if (ruby_single_main_ractor)
		sampler_synchronize();
}

#endif
