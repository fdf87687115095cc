#include "prof-record/sources/perf/reader.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "host/permissions.h"

/* A reader's timer shares the interrupt of the sampling timer if the two are this close. */
#define TIMER_MARGIN (40 * MICROSECOND)

/* How long a reader keeps its timer going for a thread that is waiting for the CPU. */
#define MAX_RUNNABLE_TIME (50 * MILLISECOND)

/* A reader that is itself sampled sleeps this long, or it would wake itself for ever. */
#define OWN_SAMPLE_REST MILLISECOND

/* A reader that comes late reads only the threads that were sampled last. */
enum { MAX_THREADS_A_STEP = 4 };

/* The newest sample of each thread, the newest first. */
struct newest_samples {
	struct {
		int32_t tid;
		uint64_t position;
	} items[MAX_THREADS_A_STEP];
	size_t count;
	int32_t pid; /* of the first */
};

void snapshot_list_drop(struct snapshot_list *list, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(list->items[i].observation);
	list->count -= count;
	if (count)
		memmove(list->items, list->items + count, list->count * sizeof(*list->items));
}

void cpu_reader_deinit(struct cpu_reader *reader)
{
	snapshot_list_drop(&reader->fresh, reader->fresh.count);
	free(reader->fresh.items);
	capture_deinit(&reader->capture);
	buffer_deinit(&reader->joined);
}

bool readers_have_work(const struct reader_setup *setup)
{
	return setup->reads_all || setup->tasks->interpreters;
}

uint64_t cpu_reader_collect(struct cpu_reader *reader, struct snapshot_list *list)
{
	pthread_mutex_lock(&reader->lock);
	uint64_t served = reader->served;

	for (size_t i = 0; i < reader->fresh.count; i++)
		*PUSH(list) = reader->fresh.items[i];
	reader->fresh.count = 0;
	pthread_mutex_unlock(&reader->lock);
	return served;
}

static void note_sample(struct newest_samples *newest, const struct ring_scan *scan)
{
	size_t replaced = 0;

	while (replaced < newest->count && newest->items[replaced].tid != scan->record.tid)
		replaced++;
	if (replaced == newest->count && newest->count < MAX_THREADS_A_STEP)
		newest->count++;
	memmove(newest->items + 1, newest->items,
		MIN(replaced, newest->count - 1) * sizeof(*newest->items));
	newest->items[0].tid = scan->record.tid;
	newest->items[0].position = scan->position;
	newest->pid = scan->record.pid;
}

/* The sampling timer runs only while a target has the CPU. */
static void follow_timer(struct cpu_reader *reader, const struct perf_record *record)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		reader->timer_elapsed = 0;
		reader->timer_counted_at = record->time;
	} else if (perf_record_is_switch(record)) {
		if (reader->timer_counted_at)
			reader->timer_elapsed += record->time - reader->timer_counted_at;
		reader->timer_counted_at =
			perf_record_state(record) == STATE_RUNNING ? record->time : 0;
		/*
		 * The sampling timer stood still while another thread ran, so ours is out of step.
		 */
		if (reader->timer_counted_at && record->time - reader->stepped_at > TIMER_MARGIN)
			reader->awaits_timer = false;
		reader->last_switch = *record;
	}
}

/* Adds a snapshot, if the thread's process needs one. `sample` has what the kernel has given. */
static void read_thread(struct cpu_reader *reader, const struct perf_record *record,
			struct observed_sample sample)
{
	const struct reader_setup *setup = reader->setup;
	struct host *host = setup->tasks->host;
	struct task *task = NULL;
	struct process *process = task_table_claim(setup->tasks, record->pid, record->tid, &task);

	if (!process)
		return;

	bool is_script =
		process->runtime.is_preempted && process_runtime_reads_in_kernel(&process->runtime);
	struct snapshot snapshot = { record->time, host_now(host), NULL,
				     reader->thread.is_real_time };

	if (process->runtime.is_preempted || setup->reads_all) {
		bool reads_again = !process->runtime.go.memory || setup->reads_all;

		errno = 0;
		if (reads_again && sample.stack.address)
			sample.continuation = live_stack_read_again(
				&reader->capture.stack, &process->maps, record->tid, &sample.stack);
		if (sample.continuation.size || !is_denial(errno))
			capture_script(&reader->capture, process, task, record->tid, &sample);
		if (!sample.continuation.size && is_denial(errno))
			sample.late = LATE_DENIED;
		sample.stack.size = sample.kernel_depth = 0;
		snapshot.observation =
			observation_of_sample(host_now(host), record->pid, record->tid, &sample);
	}
	reader->script_pid = is_script ? record->pid : 0;
	pthread_mutex_unlock(&process->lock);
	if (!snapshot.observation)
		return;
	pthread_mutex_lock(&reader->lock);
	*PUSH(&reader->fresh) = snapshot;
	pthread_mutex_unlock(&reader->lock);
}

static void read_sampled_thread(struct cpu_reader *reader, struct ring_scan scan)
{
	struct observed_sample *seen = &reader->sample.seen;

	if (!ring_scan_next(&scan) ||
	    !perf_record_read_sample(&scan.record, scan.ring->layout, &reader->sample) ||
	    !seen->registers)
		return;
	seen->late = reader->thread.is_pinned ? LATE_NONE : LATE_OTHER_CPU;
	reader->script_tid = scan.record.tid;
	reader->preempts_at_once =
		!reader->timer_counted_at && reader->timer_elapsed < TIMER_MARGIN;
	read_thread(reader, &scan.record, *seen);
}

/*
 * A timer that goes off in the kernel gives an ordinary user no sample. The reader's own goes off
 * with it, and so preempts the thread as its system call returns.
 */
static void read_thread_in_kernel(struct cpu_reader *reader, int64_t now)
{
	const struct perf_record *last = &reader->last_switch;
	int64_t period = reader->setup->timer_period;
	int64_t periods = (reader->timer_elapsed + TIMER_MARGIN / 8) / period;

	reader->timer_elapsed -= periods * period;
	if (!periods || last->pid != reader->script_pid || reader->timer_counted_at ||
	    perf_record_state(last) != STATE_RUNNABLE || now - last->time > 2 * TIMER_MARGIN)
		return;

	/*
	 * If the switch came long after the timer, the thread may have been in one call all that
	 * time. That is certain only if this reader woke with the timer, and is one that preempts
	 * at once.
	 */
	if (reader->timer_elapsed > 2 * TIMER_MARGIN &&
	    !(reader->awaits_timer && reader->preempts_at_once))
		return;

	/* There are no registers. Perl needs a stack pointer, and the last sample's will do. */
	read_thread(reader, last,
		    (struct observed_sample){ .cause = CAUSE_KERNEL,
					      .registers = last->tid == reader->script_tid ?
								   &reader->sample.registers :
								   &(struct registers){ 0 },
					      .weight = periods * period,
					      .state = STATE_RUNNING,
					      .flags = OBSERVED_SCRIPT });
}

static struct wakeup await_timer(struct cpu_reader *reader, int64_t now)
{
	int64_t period = reader->setup->timer_period;
	int64_t margin = MIN(TIMER_MARGIN, period / 8);
	int64_t left = period - reader->timer_elapsed - margin;
	int64_t absence = now - reader->last_switch.time;
	bool is_runnable = perf_record_state(&reader->last_switch) == STATE_RUNNABLE;

	reader->awaits_timer = is_runnable && absence < 2 * TIMER_MARGIN;
	if (!period || !reader->script_pid || absence > (is_runnable ? MAX_RUNNABLE_TIME : period))
		return wakeup_on(reader->ring->descriptor, INT64_MAX);
	/* No wakeup comes when a thread is back on the CPU, so then the slack is wide. */
	return (struct wakeup){ reader->ring->descriptor, now + MAX(left, margin / 4),
				reader->awaits_timer ? 2 * margin : period / 2 };
}

struct wakeup cpu_reader_step(struct cpu_reader *reader, struct cpu_thread thread)
{
	const struct reader_setup *setup = reader->setup;
	struct host *host = setup->tasks->host;
	struct perf_ring *ring = reader->ring;
	uint64_t tail = perf_ring_tail(ring);
	struct ring_scan scan = { ring, &reader->joined, MAX(reader->served, tail),
				  .end = perf_ring_head(ring) };
	struct newest_samples newest = { 0 };
	bool has_work = readers_have_work(setup);
	bool has_news = scan.end > reader->served;

	reader->thread = thread;
	while (has_work && ring_scan_next(&scan)) {
		if (scan.record.type == PERF_RECORD_SAMPLE)
			note_sample(&newest, &scan);
		follow_timer(reader, &scan.record);
	}
	for (size_t i = 0; i < newest.count; i++) {
		scan.next = newest.items[i].position;
		read_sampled_thread(reader, scan);
	}
	if (setup->timer_period && has_work && thread.is_pinned)
		read_thread_in_kernel(reader, host_now(host));
	pthread_mutex_lock(&reader->lock);
	reader->served = scan.end;
	pthread_mutex_unlock(&reader->lock);

	int64_t now = reader->stepped_at = host_now(host);

	if (scan.end - tail > ring->size / 3)
		eventfd_write(setup->ring_is_filling, 1);
	if (!has_work && has_news)
		return wakeup_on(setup->has_work, now + setup->ring_time / 3);
	if (newest.count && newest.pid == host->own_pid)
		return wakeup_on(-1, now + OWN_SAMPLE_REST);
	return thread.is_pinned ? await_timer(reader, now) : wakeup_on(ring->descriptor, INT64_MAX);
}
