/*
 * One lock guards all the state here. The ticker holds it while it counts each thread's periods,
 * which makes the thread due. An interpreter's thread holds it while it walks a stack and sends it.
 * A thread that has not run since its walk is parked: the ticker sends the same stack again.
 */
#include "prof-record/target/sampler/sampler.h"

#include <linux/close_range.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/time_slice.h"
#include "prof-record/target/profpipe.h"

#define MIN_PERIOD (50 * MICROSECOND)
#define RECHECK_DELAY (20 * MICROSECOND)
/* The time of a parked thread is gathered for this long, since its sample is always the same. */
#define REPEAT_INTERVAL (20 * MILLISECOND)
/* A recorder that has not answered an announcement in this time is taken to want no samples. */
#define ANSWER_TIMEOUT SECOND

/* Recursive, for a walk can start the garbage collector, which calls back. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static struct {
	const struct interpreter_hooks *hooks;
	pthread_key_t thread_end;
	atomic_bool is_stopped;
	struct profpipe_channel *channel; /* NULL until the process has a ticker */
	/* What the launching recorder or the parent's wants. Its owner is 0 if there is none. */
	struct profpipe_sampling inherited;
	int64_t answer_deadline;
	atomic_size_t thread_count;
	struct sampled_thread threads[PROFPIPE_MAX_SLOTS];
} sampler;

static struct {
	atomic_bool is_on;
	uint32_t owner;
	uint32_t serial;
	struct tick tick;
	int64_t ticked_at;
	int64_t leftover; /* CPU time of threads that have ended, less than a period */
} recording;

static __thread struct sampled_thread *current;

#define FOR_EACH_THREAD(thread) \
	for (struct sampled_thread * (thread) = sampler.threads; \
	     (thread) < sampler.threads + sampler.thread_count; (thread)++) \
		if ((thread)->handle.context)

bool sampler_is_recording(void)
{
	return recording.is_on && LOAD(sampler.channel->sampling.lease) &&
	       LOAD(sampler.channel->sampling.owner) == recording.owner;
}

bool sampler_is_leased(void)
{
	while (sampler.channel) {
		int64_t now = clock_now();

		if (profpipe_lease_holds(&sampler.channel->sampling.lease, now))
			return true;
		if (now >= sampler.answer_deadline)
			break;
		usleep(1000);
	}
	return false;
}

bool sampler_is_stopped(void)
{
	return sampler.is_stopped;
}

void sampler_synchronize(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static void send_body(const struct sampled_thread *thread, uint32_t flags, uint32_t periods,
		      struct iovec body)
{
	struct profpipe_channel *channel = sampler.channel;

	recording.serial += periods;

	struct profpipe_record record = { (uint32_t)(sizeof(periods) + body.iov_len),
					  thread->times.tid, recording.serial, flags, clock_now() };
	const struct iovec parts[] = { { &record, sizeof(record) },
				       { &periods, sizeof(periods) },
				       body };
	uint32_t head = channel->sampling.head;

	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts) && parts[i].iov_len; i++)
		profpipe_append(channel->samples, sizeof(channel->samples), &head,
				parts[i].iov_base, (uint32_t)parts[i].iov_len);
	STORE(channel->sampling.head, head);
}

static void send_record(const struct sampled_thread *thread, uint32_t flags, uint32_t periods)
{
	const struct script_stack *stack = &thread->stack;

	if (periods && sampler_is_recording())
		send_body(thread, flags | (stack->is_truncated ? SCRIPT_SAMPLE_CUT : 0), periods,
			  (struct iovec){ stack->frames, stack->size });
}

static void send_unsampled(const struct sampled_thread *thread, uint32_t flags, uint32_t periods)
{
	if (periods && sampler_is_recording())
		send_body(thread, flags, periods, (struct iovec){ 0 });
}

/* The recorder reads names too seldom for brief threads, which take turns on one tid. */
static void send_own_name(void)
{
	char name[sizeof(current->name)] = { 0 };

	prctl(PR_GET_NAME, name);
	if (strcmp(name, current->name) == 0)
		return;
	memcpy(current->name, name, sizeof(name));
	send_body(current, SCRIPT_THREAD_NAME, 0, (struct iovec){ name, strlen(name) + 1 });
}

/* A recording may end before the thread's next safe point, and should know what it has missed. */
static void publish_backlog(struct sampled_thread *thread)
{
	uint32_t periods = thread_times_total(&thread->times);

	thread->is_due = periods;
	if (!recording.tick.counts_wall_time && thread->times.unassigned > 0)
		periods += (uint32_t)(thread->times.unassigned / recording.tick.period);
	STORE(thread->slot->unsampled, periods);
}

/* Sends the thread's stack once for each thing that it has done. */
static void send_samples(struct sampled_thread *thread)
{
	static const uint32_t flags[ACTIVITY_COUNT] = {
		[ACTIVITY_RUNNING] = SCRIPT_SAMPLE_RUNNING,
		[ACTIVITY_COLLECTING] = SCRIPT_SAMPLE_RUNNING | SCRIPT_SAMPLE_COLLECTING,
		[ACTIVITY_BLOCKED] = SCRIPT_SAMPLE_BLOCKED,
		[ACTIVITY_AWAITING_LOCK] = SCRIPT_SAMPLE_BLOCKED | SCRIPT_SAMPLE_AWAITS_LOCK,
	};
	uint32_t *periods = thread->times.periods;

	send_unsampled(thread, SCRIPT_SAMPLE_RUNNING, periods[ACTIVITY_RUNNING_UNSEEN]);
	send_unsampled(thread, SCRIPT_SAMPLE_BLOCKED, periods[ACTIVITY_WAITING_UNSEEN]);
	for (int activity = 0; activity < ACTIVITY_RUNNING_UNSEEN; activity++) {
		bool awaited_lock = activity == ACTIVITY_BLOCKED && thread->stack.awaits_lock;

		send_record(thread, flags[awaited_lock ? ACTIVITY_AWAITING_LOCK : activity],
			    periods[activity]);
	}
	memset(periods, 0, sizeof(thread->times.periods));
	thread->sent_at = recording.ticked_at;
	publish_backlog(thread);
}

/* Threads that live less than a period are never sampled, but their time is still counted. */
static void send_leftover(struct sampled_thread *thread)
{
	const struct thread_times *times = &thread->times;
	int64_t cpu_time = clock_read(times->clock);

	recording.leftover += times->unassigned + (cpu_time ? cpu_time - times->cpu_time : 0);
	if (recording.tick.counts_wall_time || recording.leftover < 0)
		return;
	send_unsampled(thread, SCRIPT_SAMPLE_RUNNING,
		       (uint32_t)(recording.leftover / recording.tick.period));
	recording.leftover %= recording.tick.period;
}

static void retire(struct sampled_thread *thread)
{
	if (thread->handle.context && sampler_is_recording()) {
		if (!thread->is_parked)
			script_stack_clear(&thread->stack);
		send_samples(thread);
		send_leftover(thread);
	}
	if (thread->slot)
		STORE(thread->slot->unsampled, 0);
	script_stack_deinit(&thread->stack);
	thread->handle = (struct thread_handle){ 0 };
	thread->name[0] = '\0';
	thread->is_due = thread->awaits_lock = thread->is_parked = false;
}

static void tick_thread(struct sampled_thread *thread)
{
	int64_t cpu_time = clock_read(thread->times.clock);
	bool has_run = cpu_time != thread->times.cpu_time;

	if (thread->is_parked &&
	    (has_run || recording.ticked_at - thread->sent_at >= REPEAT_INTERVAL))
		send_samples(thread);
	thread->is_parked &= !has_run;
	thread_times_tick(&thread->times, &recording.tick, cpu_time, thread->awaits_lock);
	publish_backlog(thread);
}

void sampler_stop(bool has_failed)
{
	pthread_mutex_lock(&lock);
	FOR_EACH_THREAD(thread)
		if (thread->is_parked && !has_failed)
			send_samples(thread);
	sampler.is_stopped = true;
	recording.is_on = false;
	if (has_failed && sampler.channel)
		STORE(sampler.channel->sampling.has_failed, true);
	pthread_mutex_unlock(&lock);
}

/* Returns when the next tick is due. */
static int64_t tick_threads(int64_t now)
{
	struct tick *tick = &recording.tick;
	bool needs_recheck = false;

	tick->count = (uint32_t)((now - recording.ticked_at) / tick->period);
	tick->is_collecting = sampler.hooks->is_collecting && sampler.hooks->is_collecting();
	recording.ticked_at += tick->count * tick->period;
	FOR_EACH_THREAD(thread) {
		if (tick->count || thread->times.needs_recheck)
			tick_thread(thread);
		needs_recheck |= thread->times.needs_recheck;
	}
	/* Last, so that those who answer at once need not wait for the lock. */
	FOR_EACH_THREAD(thread)
		if (thread->is_due && !thread->is_parked)
			sampler.hooks->request(thread->handle);
	return needs_recheck ? clock_now() + RECHECK_DELAY : recording.ticked_at + tick->period;
}

static void begin_recording(const struct profpipe_sampling *sampling, int64_t now)
{
	uint32_t owner = LOAD(sampling->owner);
	int64_t period = LOAD(sampling->period);

	if (owner != recording.owner)
		recording.serial = 0;
	recording.owner = owner;
	recording.tick = (struct tick){ .period = period > MIN_PERIOD ? period : MIN_PERIOD,
					.counts_wall_time = LOAD(sampling->counts_wall_time) };
	recording.ticked_at = now;
	recording.leftover = 0;
	FOR_EACH_THREAD(thread) {
		thread_times_reset(&thread->times);
		thread->is_parked = false;
		thread->name[0] = '\0';
		publish_backlog(thread);
	}
	recording.is_on = true;
}

/* Returns when the next tick is due, or 0 if there is no recorder. */
static int64_t serve_recorder(struct profpipe_sampling *sampling)
{
	int64_t now = clock_now();

	if (sampler.is_stopped || !profpipe_lease_holds(&sampling->lease, now)) {
		recording.is_on = false;
		return 0;
	}
	if (sampler_is_recording())
		return tick_threads(now);
	begin_recording(sampling, now);
	return now + recording.tick.period;
}

static void *run_ticker(void *argument)
{
	struct profpipe_sampling *sampling = argument;

	pthread_setname_np(pthread_self(), PROFPIPE_CHANNEL_NAME);
	/* With descriptors of its own, it never takes a number that the program counts on. */
	syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
	/* With a full time slice, on a shared CPU, it would run only while the program sleeps. */
	request_short_time_slice();
	while (!sampler.is_stopped) {
		pthread_mutex_lock(&lock);
		int64_t next = serve_recorder(sampling);
		pthread_mutex_unlock(&lock);

		if (next)
			clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
					&(struct timespec){ next / SECOND, next % SECOND }, NULL);
		else
			syscall(SYS_futex, &sampling->lease, FUTEX_WAIT, 0, NULL);
	}
	return NULL;
}

/* A recorder that has heard of the process may be slow to answer, so sampling begins without it. */
static void take_first_lease(struct profpipe_channel *channel)
{
	struct profpipe_sampling *sampling = &channel->sampling;
	uint32_t lease = LOAD(channel->lease);

	if (!sampler.inherited.owner || !lease)
		return;
	STORE(sampling->period, sampler.inherited.period);
	STORE(sampling->counts_wall_time, sampler.inherited.counts_wall_time);
	STORE(sampling->owner, sampler.inherited.owner);
	STORE(sampling->lease, lease);
	begin_recording(sampling, clock_now());
}

static void start_ticker(struct profpipe_process *process)
{
	sigset_t all;
	sigset_t original;
	pthread_t ticker;

	sampler.channel = process->channel;
	take_first_lease(sampler.channel);
	/* The program's signals are not for the ticker to take. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &original);
	if (pthread_create(&ticker, NULL, run_ticker, &sampler.channel->sampling) == 0)
		pthread_detach(ticker);
	else
		sampler_stop(true);
	pthread_sigmask(SIG_SETMASK, &original, NULL);
	STORE(sampler.channel->sampling.language, sampler.hooks->language);
	/* The recorder has looked once already, and would be slow to look again. */
	if (!recording.is_on && profpipe_announce(&process->inherited, process->descriptor))
		sampler.answer_deadline = clock_now() + ANSWER_TIMEOUT;
}

static struct sampled_thread *take_thread(void)
{
	for (size_t i = 0; i < PROFPIPE_MAX_SLOTS; i++) {
		struct sampled_thread *thread = &sampler.threads[i];

		if (thread->is_taken)
			continue;
		thread->is_taken = true;
		if (i >= sampler.thread_count)
			sampler.thread_count = i + 1;
		pthread_setspecific(sampler.thread_end, thread);
		return thread;
	}
	return NULL;
}

struct sampled_thread *sampler_enter(struct thread_handle handle)
{
	if (sampler.is_stopped)
		return NULL;
	profpipe1_join();
	if (!profpipe1_thread.slot)
		return NULL;
	pthread_mutex_lock(&lock);
	if (!current)
		current = take_thread();
	if (current) {
		retire(current);
		thread_times_init(&current->times);
		current->slot = profpipe1_thread.slot;
		current->handle = handle;
	}
	if (!sampler.channel)
		start_ticker(&profpipe1_process);
	pthread_mutex_unlock(&lock);
	return current;
}

void sampler_leave(const void *context)
{
	pthread_mutex_lock(&lock);
	FOR_EACH_THREAD(thread)
		if (thread->handle.context == context)
			retire(thread);
	pthread_mutex_unlock(&lock);
}

struct sampled_thread *sampler_current(void)
{
	if (!current || !current->handle.context || sampler.is_stopped)
		return NULL;
	return current->slot ? current : sampler_enter(current->handle);
}

static void sample_if_due(struct sampled_thread *thread)
{
	if (!thread->is_due || !sampler_is_recording())
		return;
	if (thread == current)
		send_own_name();
	if (!thread->is_parked) {
		script_stack_clear(&thread->stack);
		sampler.hooks->walk(thread->handle, &thread->stack);
		thread->is_parked = clock_read(thread->times.clock) == thread->times.cpu_time;
	}
	if (thread->stack.has_failed) {
		sampler_stop(true);
	} else if (thread->stack.depth || thread == current) {
		send_samples(thread);
	} else {
		thread_times_reset(&thread->times);
		retire(thread);
	}
}

void sampler_sample_current(void)
{
	struct sampled_thread *thread = sampler_current();

	if (!thread || !thread->is_due || !recording.is_on)
		return;
	pthread_mutex_lock(&lock);
	sample_if_due(thread);
	pthread_mutex_unlock(&lock);
}

void sampler_sample_all(void)
{
	pthread_mutex_lock(&lock);
	FOR_EACH_THREAD(thread)
		if (!thread->is_parked)
			sample_if_due(thread);
	pthread_mutex_unlock(&lock);
}

void sampler_visit_objects(void (*visit)(uintptr_t object))
{
	FOR_EACH_THREAD(thread)
		visit(LOAD(thread->handle.object));
}

static void at_thread_end(void *argument)
{
	struct sampled_thread *thread = argument;

	pthread_mutex_lock(&lock);
	retire(thread);
	thread->slot = NULL;
	thread->is_taken = false;
	current = NULL;
	pthread_mutex_unlock(&lock);
}

static void before_fork(void)
{
	pthread_mutex_lock(&lock);
	if (sampler.channel)
		sampler.inherited = sampler_is_recording() ? sampler.channel->sampling :
							     (struct profpipe_sampling){ 0 };
}

static void after_fork_in_parent(void)
{
	pthread_mutex_unlock(&lock);
}

/* Many children only call exec, so the rest is left for their first safe point. */
static void after_fork_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	recording.is_on = false;
	recording.owner = 0;
	sampler.channel = NULL;
	for (size_t i = 0; i < sampler.thread_count; i++) {
		struct sampled_thread *thread = &sampler.threads[i];

		thread->slot = NULL;
		thread->is_taken = thread == current;
		if (thread != current)
			retire(thread);
	}
	if (current && current->handle.context && !sampler.is_stopped)
		sampler.hooks->request(current->handle);
}

static struct profpipe_sampling sampling_from_environment(enum sampled_language language)
{
	struct profpipe_sampling sampling = { 0 };
	char *text = secure_getenv(SAMPLING_VARIABLE);

	if (text && !strncmp(text, profpipe1_process.inherited.address, PROFPIPE_TOKEN_SIZE) &&
	    strtoul(text + strcspn(text, " "), &text, 10) == language) {
		sampling.owner = (uint32_t)strtoul(text, &text, 10);
		sampling.period = (uint32_t)strtoul(text, &text, 10);
		sampling.counts_wall_time = (uint32_t)strtoul(text, &text, 10);
	}
	return sampling;
}

void sampler_init(const struct interpreter_hooks *hooks)
{
	sampler.hooks = hooks;
	/* First, so that a child has dropped the old channel by the time our handlers run. */
	profpipe1_join();
	sampler.inherited = sampling_from_environment(hooks->language);
	sampler.is_stopped = pthread_key_create(&sampler.thread_end, at_thread_end) ||
			     pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void sampler_label(const char *key, const char *value)
{
	sampler_sample_current();
	profpipe_label(key, value);
}

void sampler_region_begin(const char *name)
{
	sampler_sample_current();
	profpipe_region_begin(name);
}

void sampler_region_end(void)
{
	sampler_sample_current();
	profpipe_region_end();
}

void sampler_clear_labels(void)
{
	profpipe1_thread.regions_left_out = 0;
	profpipe1_thread.labels.record.size = 0;
	profpipe_changed(&profpipe1_thread);
}
