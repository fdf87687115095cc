/* Where perf events are denied: has the tracer halt running threads briefly, and reads them. */
#include <poll.h>

#include "base/cli.h"
#include "prof-dump/live.h"
#include "prof-dump/locks.h"
#include "ptrace/tracer.h"

/* A thread that blocks first never halts, so the others are asked again after so long. */
enum { ROUND_MILLISECONDS = 10 };

/* Returns false if the tracer has let the thread go before it was read. */
static bool sample_halted(struct dump *dump, struct dumped_thread *thread,
			  const struct tracer *tracer, const struct ptrace_stop *stop)
{
	struct task *task = dump_task(dump, thread);
	struct proc_maps *maps = &dump->process->maps;
	struct observed_sample sample = { .registers = &stop->registers, .state = STATE_RUNNING };

	if (stop->is_refused) {
		cli_notice(
			"thread %d can be neither sampled nor traced, and shows as " MARKER_UNSAMPLED,
			thread->tid);
		dump_take_gap(dump, thread, GAP_UNSAMPLED, STATE_RUNNING);
		return true;
	}
	proc_maps_cover(maps, stop->tid, registers_sp(&stop->registers), host_now(dump->host));
	live_stack_read(&dump->capture.stack, maps, stop->tid, stop->thread_pointer, &sample);

	AUTO_FREE struct observation *observation = capture_task(&dump->capture, task, sample);
	struct lock_wait wait = find_lock_wait(dump, thread, NULL);
	bool was_held = observation->time < stop->deadline;

	/* The lock was read last, and may alone be late. */
	if (host_now(dump->host) < stop->deadline)
		thread->wait = wait;

	tracer_release(tracer, stop);
	if (was_held)
		dump_take_sample(dump, observation);
	return was_held;
}

/* Reads the threads that halt, until none has for a while. Takes them out of `awaited`. */
static void take_stops(struct dump *dump, struct tracer *tracer, struct table *awaited)
{
	struct pollfd readable = { tracer->socket, POLLIN, 0 };
	struct ptrace_stop stop;

	while (awaited->count && poll(&readable, 1, ROUND_MILLISECONDS) > 0 &&
	       tracer_find_stop(tracer, &stop)) {
		struct dumped_thread *thread = table_get(awaited, (uint32_t)stop.tid);

		if (!thread)
			tracer_release(tracer, &stop);
		else if (sample_halted(dump, thread, tracer, &stop))
			table_remove(awaited, (uint32_t)stop.tid);
	}
}

/* A thread that is found traced may lie in the very halt that was asked for. */
static bool has_gone_to_sleep(struct dump *dump, struct dumped_thread *thread)
{
	if (!sample_if_blocked(dump, thread))
		return false;
	if (!thread->state_label.value || strcmp(thread->state_label.value, TASK_STATE_TRACED) != 0)
		return true;
	thread->state_label = (struct label){ 0 };
	thread->wait = (struct lock_wait){ 0 };
	return false;
}

struct error *sample_by_halting(struct dump *dump, const struct thread_list *threads)
{
	int64_t deadline = host_now(dump->host) + MAX_WAIT_FOR_CPU;
	SCOPED(table) awaited = { 0 };
	struct tracer tracer;

	TRY(tracer_init(&tracer, NULL));
	for (size_t i = 0; i < threads->count; i++)
		table_put(&awaited, (uint32_t)threads->items[i]->tid, threads->items[i]);
	while (awaited.count && !tracer.has_died && host_now(dump->host) < deadline) {
		TABLE_FOR_EACH(entry, &awaited)
			tracer_interrupt(&tracer, dump->pid, (int32_t)entry->key);
		take_stops(dump, &tracer, &awaited);
		for (size_t i = 0; i < threads->count; i++) {
			struct dumped_thread *thread =
				table_get(&awaited, (uint32_t)threads->items[i]->tid);

			if (thread && has_gone_to_sleep(dump, thread))
				table_remove(&awaited, (uint32_t)thread->tid);
		}
	}
	tracer_release_all(&tracer);
	TABLE_FOR_EACH(entry, &awaited)
		dump_take_gap(dump, entry->pointer, GAP_UNSAMPLED, STATE_RUNNABLE);
	return NULL;
}
