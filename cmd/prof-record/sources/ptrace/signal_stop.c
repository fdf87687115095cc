#include "prof-record/sources/ptrace/signal_stop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "host/limits.h"
#include "host/live_stack.h"
#include "prof-record/host/script_reader.h"
#include "prof-record/host/signals.h"
#include "prof-record/host/thread.h"
#include "prof-record/sources/ptrace/tracer.h"

#define TIDYING_INTERVAL (20 * MILLISECOND)
#define RETRY_INTERVAL SECOND
#define MIN_TIMER_PERIOD (20 * MICROSECOND)

/* A thread that has so many samples of the plain event without a stop has blocked the signal. */
enum { MAX_UNANSWERED = 32 };

struct stopped_process {
	struct proc_maps maps;
	struct script_reader reader;
	size_t thread_count;
};

struct stopped_thread {
	int32_t pid;
	int32_t tid;
	enum following state;
	int64_t since;
	int64_t stopped_at;
	uint64_t unanswered;		 /* samples since then */
	int event;			 /* or -1 */
	struct stopped_process *process; /* while it is followed */
};

struct signal_stops {
	struct perf_event_attr attributes;
	enum sample_cause cause;
	const char *language;
	struct lane *lane;
	pthread_t supervisor;
	int news;
	atomic_bool is_ending;

	pthread_mutex_t lock; /* over the next two, and each thread's state */
	struct table threads; /* by tid */
	struct id_list requests;

	/* Only the tracing thread uses the rest. */
	struct tracer *tracer;
	struct table processes; /* by pid */
	struct live_stack stack;
};

/* Called with the lock held. */
static struct stopped_thread *add_thread(struct signal_stops *stops, int32_t pid, int32_t tid)
{
	struct stopped_thread *thread = table_get(&stops->threads, (uint32_t)tid);

	if (!thread) {
		thread = memory_allocate(1, sizeof(*thread));
		*thread = (struct stopped_thread){ .pid = pid, .tid = tid, .event = -1 };
		table_put(&stops->threads, (uint32_t)tid, thread);
	}
	return thread;
}

enum following signal_stops_follow(struct signal_stops *stops, int32_t pid, int32_t tid,
				   int64_t time)
{
	pthread_mutex_lock(&stops->lock);
	struct stopped_thread *thread = table_get(&stops->threads, (uint32_t)tid);

	if (!thread) {
		thread = add_thread(stops, pid, tid);
		*PUSH(&stops->requests) = tid;
		eventfd_write(stops->news, 1);
	}
	enum following state = time < thread->since ? FOLLOWING_SOON : thread->state;

	if (state == FOLLOWING_NOW && time > thread->stopped_at &&
	    ++thread->unanswered > MAX_UNANSWERED)
		state = FOLLOWING_REFUSED;

	pthread_mutex_unlock(&stops->lock);
	return state;
}

/* Called with the lock held. The thread will be followed anew when it is next asked for. */
static void remove_thread(struct signal_stops *stops, struct stopped_thread *thread)
{
	struct stopped_process *process = thread->process;

	if (process && !--process->thread_count) {
		table_remove(&stops->processes, (uint32_t)thread->pid);
		proc_maps_deinit(&process->maps);
		script_reader_deinit(&process->reader);
		free(process);
	}
	table_remove(&stops->threads, (uint32_t)thread->tid);
	descriptor_close(&thread->event);
	free(thread);
}

/* The first period is of any length, or a thread that lives less than one would never be seen. */
static int open_event(const struct signal_stops *stops, int32_t tid)
{
	struct perf_event_attr attributes = stops->attributes;
	uint64_t first =
		hash_number((uint64_t)tid, (uint64_t)clock_now()) % attributes.sample_period;

	if (stops->cause == CAUSE_STOP)
		attributes.sample_period = GREATER(first, MIN_TIMER_PERIOD);
	int event = perf_event_open_on(&attributes, tid, -1, 0);

	if (event >= 0 && limits_allow_number(event, DESCRIPTOR_REQUIRED) &&
	    fcntl(event, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) == 0 &&
	    fcntl(event, F_SETSIG, SIGURG) == 0 && fcntl(event, F_SETFL, O_ASYNC) == 0)
		return event;
	descriptor_close(&event);
	return -1;
}

/* Called with the lock held. */
static void begin_following(struct signal_stops *stops, struct stopped_thread *thread,
			    bool is_seized)
{
	struct stopped_process *process = table_get(&stops->processes, (uint32_t)thread->pid);

	if (thread->event >= 0)
		return;
	thread->since = clock_now();
	thread->state = FOLLOWING_REFUSED;
	if (!is_seized || (thread->event = open_event(stops, thread->tid)) < 0)
		return;
	if (!process) {
		process = memory_allocate(1, sizeof(*process));
		process->maps.pid = thread->pid;
		script_reader_init(&process->reader, thread->pid, stops->language);
		table_put(&stops->processes, (uint32_t)thread->pid, process);
	}
	process->thread_count++;
	process->maps.is_stale = true;
	thread->process = process;
	thread->state = FOLLOWING_NOW;
}

static void take_requests(struct signal_stops *stops)
{
	eventfd_read(stops->news, &(eventfd_t){ 0 });
	pthread_mutex_lock(&stops->lock);
	while (stops->requests.count) {
		int32_t tid = stops->requests.items[--stops->requests.count];
		struct stopped_thread *thread = table_get(&stops->threads, (uint32_t)tid);

		if (thread)
			begin_following(stops, thread,
					tracer_awaits(stops->tracer, tid) ||
						tracer_seize(stops->tracer, thread->pid, tid));
	}
	pthread_mutex_unlock(&stops->lock);
}

static void take_sample(struct signal_stops *stops, struct stopped_thread *thread,
			struct ptrace_stop *stop)
{
	struct stopped_process *process = thread->process;
	struct observed_sample sample = { .cause = stops->cause,
					  .registers = &stop->registers,
					  .weight = (int64_t)stops->attributes.sample_period,
					  .state = STATE_RUNNING };
	int64_t time = clock_now();

	uint64_t period = stops->attributes.sample_period;

	/* In step with the timer that samples the kernel, this one would have each stop sampled. */
	period += hash_number(0, (uint64_t)time) % (period / 8 * 2 + 1) - period / 8;
	ioctl(thread->event, PERF_EVENT_IOC_PERIOD, &period);
	proc_maps_refresh(&process->maps, stop->tid, registers_sp(&stop->registers), time);
	live_stack_read(&stops->stack, &process->maps, stop->tid, stop->thread_pointer, &sample);
	script_reader_capture(&process->reader, stop->tid, &sample);
	stop->signal = 0;

	/* The sample must be in the queue before any switch that the thread goes on to make. */
	lane_push(stops->lane, observation_of_sample(time, thread->pid, thread->tid, &sample));
	tracer_resume(stop);
}

static void serve_stop(struct signal_stops *stops, struct ptrace_stop *stop)
{
	pthread_mutex_lock(&stops->lock);
	struct stopped_thread *thread = table_get(&stops->threads, (uint32_t)stop->tid);

	if (stop->must_detach && thread)
		remove_thread(stops, TAKE(thread));
	if (!stop->must_detach && (!thread || thread->state == FOLLOWING_SOON)) {
		/* It has just been created by one that is followed. */
		thread = add_thread(stops, tracer_adopt(stops->tracer, stop->tid), stop->tid);
		begin_following(stops, thread, true);
	}
	if (thread && stop->signal == SIGURG) {
		thread->stopped_at = clock_now();
		thread->unanswered = 0;
	}
	pthread_mutex_unlock(&stops->lock);

	if (!thread)
		tracer_release(stops->tracer, stop);
	else if (stop->signal == SIGURG && thread->event >= 0 &&
		 stop->signal_descriptor == thread->event)
		take_sample(stops, thread, stop);
	else
		tracer_resume(stop);
}

static void remove_threads(struct signal_stops *stops, bool all)
{
	SCOPED(id_list) gone = { 0 };

	pthread_mutex_lock(&stops->lock);
	TABLE_FOR_EACH(entry, &stops->threads) {
		const struct stopped_thread *thread = entry->pointer;
		bool is_due = thread->state == FOLLOWING_NOW ||
			      (thread->state == FOLLOWING_REFUSED &&
			       clock_now() - thread->since > RETRY_INTERVAL);

		if (all || (is_due && !tracer_awaits(stops->tracer, thread->tid)))
			*PUSH(&gone) = thread->tid;
	}
	for (size_t i = 0; i < gone.count; i++)
		remove_thread(stops, table_get(&stops->threads, (uint32_t)gone.items[i]));
	pthread_mutex_unlock(&stops->lock);
}

static void *trace(void *argument)
{
	struct signal_stops *stops = argument;
	AUTO(tracer) tracer = NULL;
	AUTO(error) error = tracer_create(&tracer);
	int64_t tidied_at = 0;

	stops->tracer = tracer;
	while (tracer && !stops->is_ending && !suspension_is_pending()) {
		struct pollfd awaited[] = { { stops->news, POLLIN, 0 },
					    { tracer_descriptor(tracer), POLLIN, 0 } };
		bool has_served = false;

		poll(awaited, COUNT_OF(awaited), TIDYING_INTERVAL / MILLISECOND);
		if (awaited[0].revents)
			take_requests(stops);
		tracer_reset_descriptor(tracer);
		for (struct ptrace_stop stop; tracer_find_stop(tracer, &stop); has_served = true)
			serve_stop(stops, &stop);
		if (has_served && clock_now() - tidied_at < TIDYING_INTERVAL)
			continue;
		tidied_at = clock_now();
		tracer_tidy(tracer);
		remove_threads(stops, false);
	}

	/* A signal of ours that is still on its way must not reach a handler of the target's. */
	pthread_mutex_lock(&stops->lock);
	TABLE_FOR_EACH(entry, &stops->threads)
		ioctl(((struct stopped_thread *)entry->pointer)->event, PERF_EVENT_IOC_DISABLE, 0);
	pthread_mutex_unlock(&stops->lock);
	poll(NULL, 0, 2);
	for (struct ptrace_stop stop; tracer && tracer_find_stop(tracer, &stop);)
		serve_stop(stops, &stop);
	remove_threads(stops, true);
	return NULL;
}

/* Detaching a thread would wake it from its sleep. The end of its tracer lets go without that. */
static void *supervise(void *argument)
{
	struct signal_stops *stops = argument;

	while (!stops->is_ending) {
		pthread_t tracer;

		if (suspension_hold()) {
			AUTO(error) error = thread_start("signal-stops", trace, stops, &tracer);

			if (!error)
				pthread_join(tracer, NULL);
			/* The kernel lets go a moment after it has told of the thread's end. */
			poll(NULL, 0, 2);
			suspension_release();
		}
		poll(NULL, 0, stops->is_ending ? 0 : TIDYING_INTERVAL / MILLISECOND);
	}
	return NULL;
}

struct error *signal_stops_create(const struct perf_plan *plan, const char *language,
				  struct lane *lane, struct signal_stops **result)
{
	const struct perf_event_attr *sampled = &plan->attributes[ROLE_SAMPLES];
	AUTO_FREE struct signal_stops *stops = memory_allocate(1, sizeof(*stops));
	AUTO_CLOSE int news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (news < 0)
		return error_system(errno, "cannot make an event descriptor");
	*stops = (struct signal_stops){ .attributes = { .size = sizeof(*sampled),
							.type = sampled->type,
							.config = sampled->config,
							.sample_period = sampled->sample_period,
							.exclude_kernel = true },
					.cause = plan->is_timer ? CAUSE_STOP : CAUSE_GIVEN,
					.language = language,
					.lane = lane,
					.news = news,
					.lock = PTHREAD_MUTEX_INITIALIZER };
	TRY(thread_start("supervisor", supervise, stops, &stops->supervisor));
	news = -1;
	*result = TAKE(stops);
	return NULL;
}

void signal_stops_destroy(struct signal_stops *stops)
{
	if (!stops)
		return;
	stops->is_ending = true;
	eventfd_write(stops->news, 1);
	pthread_join(stops->supervisor, NULL);
	remove_threads(stops, true);
	close(stops->news);
	table_deinit(&stops->threads);
	table_deinit(&stops->processes);
	id_list_deinit(&stops->requests);
	live_stack_deinit(&stops->stack);
	free(stops);
}
