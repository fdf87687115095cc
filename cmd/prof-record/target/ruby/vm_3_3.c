/* Ruby 3.3 and later have public calls for all that the sampler needs. */
#include "prof-record/target/ruby/vm.h"

#if RUBY_API_VERSION_CODE >= 30300

#include <ruby/thread.h>

static rb_postponed_job_handle_t job_handle;
static rb_internal_thread_specific_key_t thread_key;

static void on_lock_event(rb_event_flag_t event, const rb_internal_thread_event_data_t *data,
			  void *unused)
{
	struct sampled_thread *thread = rb_internal_thread_specific_get(data->thread, thread_key);

	(void)unused;
	if (!thread)
		return;
	thread->awaits_lock = event == RUBY_INTERNAL_THREAD_EVENT_READY;
	/* A request reaches only the thread that has the lock, or had it last. */
	if (event == RUBY_INTERNAL_THREAD_EVENT_RESUMED && thread->is_due && sampler_is_recording())
		rb_postponed_job_trigger(job_handle);
}

bool vm_init(void (*job)(void *unused))
{
	const char *shares_threads = getenv("RUBY_MN_THREADS");

	job_handle = rb_postponed_job_preregister(0, job, NULL);
	thread_key = rb_internal_thread_specific_key_create();
	rb_internal_thread_add_event_hook(
		on_lock_event,
		RUBY_INTERNAL_THREAD_EVENT_READY | RUBY_INTERNAL_THREAD_EVENT_RESUMED, NULL);
	return job_handle != POSTPONED_JOB_HANDLE_INVALID &&
	       !(shares_threads && strtol(shares_threads, NULL, 10) > 0);
}

void vm_enter(void)
{
	VALUE thread = rb_thread_current();

	rb_internal_thread_specific_set(
		thread, thread_key,
		sampler_enter((struct thread_handle){ (void *)thread, thread }));
}

void vm_request(struct thread_handle handle)
{
	(void)handle;
	rb_postponed_job_trigger(job_handle);
}

int vm_frames(struct thread_handle handle, int limit, VALUE *frames, int *lines)
{
	return rb_profile_thread_frames(handle.object, 0, limit, frames, lines);
}

bool vm_shows_preemption(struct thread_handle handle, VALUE leaf)
{
	(void)handle, (void)leaf;
	return false;
}

void vm_before_marking(void)
{
}

#endif
