#include "prof-record/sources/perf/inspector.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "host/live_stack.h"
#include "host/permissions.h"
#include "prof-record/host/script_reader.h"
#include "prof-record/host/thread.h"
#include "prof-record/sources/ptrace/signal_stop.h"

/* So many blocked threads are read before the newer records are passed on. */
enum { LOOKS_A_TURN = 64 };

struct inspected_process {
	struct proc_maps maps;
	struct script_reader reader;
	size_t thread_count;
};

struct inspected_thread {
	struct inspected_process *process;
	int32_t tid;
	int64_t switched_at;
	bool has_switch_stack; /* for the wait that it is about to begin */
	bool needs_look;
	bool is_listed;
};

struct inspector {
	const struct record_options *options;
	const struct perf_plan *plan;
	struct signal_stops *stops; /* NULL until an interpreter is seen */
	struct error *stop_refusal;
	struct queue *queue;
	struct lane *input;
	struct lane *output;
	pthread_t thread;
	struct table processes; /* by pid */
	struct table threads;	/* by tid */
	struct id_list blocked; /* each that needs a look is listed; the newest come last */
	struct live_stack stack;
	int32_t refused_pid;
};

struct error *inspector_create(const struct record_options *options, const struct perf_plan *plan,
			       struct lane *lane, struct inspector **result)
{
	struct queue *queue = NULL;

	TRY(queue_create(QUEUE_LIMIT, WAKE_AT_ONCE, &queue));
	*result = memory_allocate(1, sizeof(**result));
	**result = (struct inspector){ .options = options,
				       .plan = plan,
				       .queue = queue,
				       .input = queue_add_lane(queue),
				       .output = lane };
	return NULL;
}

static void forget_program(struct inspected_process *process)
{
	proc_maps_deinit(&process->maps);
	script_reader_deinit(&process->reader);
}

static void destroy_thread(struct inspector *inspector, struct inspected_thread *thread)
{
	struct inspected_process *process = thread->process;

	free(thread);
	if (--process->thread_count)
		return;
	table_remove(&inspector->processes, (uint32_t)process->maps.pid);
	forget_program(process);
	free(process);
}

void inspector_destroy(struct inspector *inspector)
{
	if (!inspector)
		return;
	TABLE_FOR_EACH(entry, &inspector->threads)
		destroy_thread(inspector, entry->pointer);
	table_deinit(&inspector->threads);
	table_deinit(&inspector->processes);
	id_list_deinit(&inspector->blocked);
	live_stack_deinit(&inspector->stack);
	error_destroy(inspector->stop_refusal);
	queue_destroy(inspector->queue);
	free(inspector);
}

struct lane *inspector_lane(const struct inspector *inspector)
{
	return inspector->input;
}

static struct inspected_thread *enter_thread(struct inspector *inspector, int32_t pid, int32_t tid)
{
	struct inspected_thread *thread = table_get(&inspector->threads, (uint32_t)tid);
	struct inspected_process *process = table_get(&inspector->processes, (uint32_t)pid);

	if (thread && thread->process == process)
		return thread;
	if (thread)
		destroy_thread(inspector, thread);
	if (!process) {
		process = memory_allocate(1, sizeof(*process));
		process->maps.pid = pid;
		script_reader_init(&process->reader, pid, inspector->options->language);
		table_put(&inspector->processes, (uint32_t)pid, process);
	}
	process->thread_count++;
	process->maps.is_stale = true; /* a new stack may lie where something else did */
	thread = memory_allocate(1, sizeof(*thread));
	*thread = (struct inspected_thread){ .process = process, .tid = tid };
	table_put(&inspector->threads, (uint32_t)tid, thread);
	return thread;
}

static void remove_thread(struct inspector *inspector, struct inspected_thread *thread)
{
	table_remove(&inspector->threads, (uint32_t)thread->tid);
	destroy_thread(inspector, thread);
}

static void request_look(struct inspector *inspector, struct inspected_thread *thread)
{
	thread->needs_look = inspector->options->mode == RECORD_WALL;
	if (thread->needs_look && !thread->is_listed)
		*PUSH(&inspector->blocked) = thread->tid;
	thread->is_listed |= thread->needs_look;
}

static void note_state(struct inspector *inspector, struct inspected_thread *thread,
		       const struct observation *observation)
{
	if (observation->time < thread->switched_at)
		return;
	thread->switched_at = observation->time;
	thread->needs_look = false;
	if (observation->state == STATE_BLOCKED && !thread->has_switch_stack)
		request_look(inspector, thread);
	thread->has_switch_stack = false;
}

/* Has an interpreter's thread stopped for its samples, if the event allows that. */
static enum following follow(struct inspector *inspector, const struct inspected_thread *thread,
			     int64_t time)
{
	int32_t pid = thread->process->maps.pid;

	if (!inspector->options->period)
		return FOLLOWING_REFUSED;
	if (!inspector->stops && !inspector->stop_refusal)
		inspector->stop_refusal =
			signal_stops_create(inspector->plan, inspector->options->language,
					    inspector->output, &inspector->stops);
	enum following state =
		inspector->stops ? signal_stops_follow(inspector->stops, pid, thread->tid, time) :
				   FOLLOWING_REFUSED;

	if (state == FOLLOWING_REFUSED && !inspector->stop_refusal)
		inspector->stop_refusal = permission_check(pid, ACCESS_TRACE);
	return state;
}

/*
 * Reads the interpreter's frames after the fact. They are those of a sample in the kernel if that
 * was entered from outside the interpreter, and the native stack is still the same, byte for byte.
 * Returns whether they are of any use.
 */
static bool capture_late(struct inspector *inspector, struct inspected_thread *thread,
			 struct observed_sample *seen)
{
	struct observed_sample captured = *seen;

	if (seen->kernel_depth &&
	    runtime_owns(thread->process->reader.found.runtime, registers_pc(seen->registers)))
		return false;

	if (seen->kernel_depth &&
	    !live_stack_is_unchanged(&inspector->stack, thread->tid, &seen->stack))
		return false;
	script_reader_capture(&thread->process->reader, thread->tid, &captured);
	if (seen->kernel_depth &&
	    !live_stack_is_unchanged(&inspector->stack, thread->tid, &seen->stack))
		return false;
	*seen = captured;
	seen->flags |= seen->kernel_depth ? OBSERVED_SCRIPT_LATE : OBSERVED_SCRIPT_APPROXIMATE;
	return true;
}

static struct observation *inspect_sample(struct inspector *inspector,
					  struct inspected_thread *thread,
					  struct observation *observation)
{
	struct inspected_process *process = thread->process;
	struct observed_sample seen = observation->sample;
	bool is_whole = true;

	if (seen.gap || seen.cause == CAUSE_WAKING)
		return observation;
	if (script_reader_is_needed(&process->reader)) {
		enum following state = seen.kernel_depth ?
					       FOLLOWING_REFUSED :
					       follow(inspector, thread, observation->time);

		/* The time of a thread that is preempted in its script goes to its next stop. */
		bool is_preempted =
			seen.cause == CAUSE_SWITCH &&
			runtime_owns(process->reader.found.runtime, registers_pc(seen.registers));

		if (state == FOLLOWING_NOW || is_preempted) {
			free(observation);
			return NULL;
		}
		is_whole = state == FOLLOWING_REFUSED && capture_late(inspector, thread, &seen);
	}
	thread->has_switch_stack |= seen.cause == CAUSE_SWITCH && is_whole;
	if (inspector->options->deep) {
		seen.flags = observation->sample.flags = seen.flags | OBSERVED_DEEP;
		proc_maps_refresh(&process->maps, thread->tid, seen.stack.address,
				  observation->time);
		seen.continuation = live_stack_continue(&inspector->stack, &process->maps,
							thread->tid, &seen.stack);
		seen.continued_at = clock_now();
	}
	return seen.continuation.size || seen.script_depth ?
		       observation_replace_sample(observation, &seen) :
		       observation;
}

/* Takes the observation over, and returns it, one to pass on in its place, or NULL. */
static struct observation *inspect(struct inspector *inspector, struct observation *observation)
{
	if (observation->type == OBSERVED_LOSS && observation->loss.is_total)
		TABLE_FOR_EACH(entry, &inspector->threads)
			request_look(inspector, entry->pointer);
	if (observation->tid <= 0)
		return observation;

	struct inspected_thread *thread =
		enter_thread(inspector, observation->pid, observation->tid);

	if (observation->type == OBSERVED_SAMPLE)
		return inspect_sample(inspector, thread, observation);
	if (observation->type == OBSERVED_ATTACH || observation->type == OBSERVED_SWITCH)
		note_state(inspector, thread, observation);
	else if (observation->type == OBSERVED_EXEC)
		forget_program(thread->process);
	else if (observation->type == OBSERVED_MAPPING &&
		 runtime_may_be_library(observation->mapping.path))
		thread->process->reader.found.is_known = false;
	else if (observation->type == OBSERVED_EXIT)
		remove_thread(inspector, thread);
	return observation;
}

/* Whether the thread lay still meanwhile is for the model to find, from the later switches. */
static void look_at(struct inspector *inspector, struct inspected_thread *thread)
{
	struct proc_maps *maps = &thread->process->maps;
	struct observed_sample seen = { .cause = CAUSE_LOOK, .began = clock_now() };
	int32_t pid = maps->pid;
	int32_t tid = thread->tid;

	if (!live_stack_read_blocked(&inspector->stack, maps, tid, &seen)) {
		if (errno == ENOENT || errno == ESRCH) {
			remove_thread(inspector, thread);
			lane_push(inspector->output,
				  observation_create(OBSERVED_EXIT, clock_now(), pid, tid));
			return;
		}
		if (errno != EPERM && errno != EACCES)
			return;
		inspector->refused_pid = pid;
		seen.gap = GAP_UNSAMPLED;
	}
	script_reader_capture(&thread->process->reader, tid, &seen);
	lane_push(inspector->output, observation_of_sample(clock_now(), pid, tid, &seen));
}

/* Returns whether the queue has had room for all. */
static bool look_at_blocked(struct inspector *inspector, size_t limit)
{
	struct id_list *blocked = &inspector->blocked;

	while (blocked->count && limit) {
		if (lane_fullness(inspector->output) > 90)
			return false;
		struct inspected_thread *thread =
			table_get(&inspector->threads, (uint32_t)blocked->items[--blocked->count]);

		if (!thread)
			continue;
		thread->is_listed = false;
		if (!thread->needs_look)
			continue;
		thread->needs_look = false;
		look_at(inspector, thread);
		limit--;
	}
	return true;
}

static void *run(void *argument)
{
	struct inspector *inspector = argument;
	struct pollfd input = { queue_descriptor(inspector->queue), POLLIN, 0 };

	for (;;) {
		int64_t horizon = queue_horizon(inspector->queue);

		for (struct observation *next; (next = queue_pop(inspector->queue, INT64_MAX));)
			if ((next = inspect(inspector, next)))
				lane_push(inspector->output, next);

		/* No switch would come to prove a look that is taken after the last drain. */
		if (horizon == INT64_MAX)
			return NULL;
		bool has_room = look_at_blocked(inspector, LOOKS_A_TURN);

		lane_advance(inspector->output, horizon);
		if (!inspector->blocked.count || !has_room)
			poll(&input, 1, has_room ? -1 : 1);
	}
}

struct error *inspector_start(struct inspector *inspector)
{
	return thread_start("inspector", run, inspector, &inspector->thread);
}

void inspector_finish(struct inspector *inspector)
{
	lane_advance(inspector->input, INT64_MAX);
	pthread_join(inspector->thread, NULL);
	signal_stops_destroy(TAKE(inspector->stops));
}

void inspector_summarize(const struct inspector *inspector)
{
	if (inspector->refused_pid)
		live_stack_explain_refusal(inspector->refused_pid);
	if (inspector->stop_refusal)
		cli_notice(
			"a script's frames were read while it ran on, and are marked " MARKER_APPROXIMATE
			"; to stop it for them: %s. %s",
			inspector->stop_refusal->message,
			inspector->stop_refusal->remedy ? inspector->stop_refusal->remedy : "");
}
