#include "prof-record/sources/perf/ledger.h"

#include <stdlib.h>

#include "base/table.h"
#include "prof-record/sources/perf/process_clocks.h"

/* One thread on one CPU, which has a timer of its own. */
struct timer_account {
	uint64_t event_id; /* the one whose records count */
	int64_t unpaid;
};

struct thread_account {
	int32_t pid;
	int32_t tid;
	int64_t exit_time;   /* or 0 */
	int64_t recent_time; /* since the last settlement */
	bool changed;
	struct timer_account timers[];
};

struct cpu_account {
	struct thread_account *running; /* or NULL */
	int64_t since;			/* up to when the account is made up */
	int64_t total;
	enum gap_cause cause;
};

struct perf_ledger {
	struct lane *lane;
	int64_t period;
	enum gap_cause usual_cause;
	struct table threads; /* by tid */
	struct {
		struct thread_account **items;
		size_t count;
		size_t capacity;
	} changed;
	/*
	 * Over all threads. When related threads take turns on a CPU the kernel lets them swap
	 * timers, so that one is overpaid by what the other lacks. Gaps never exceed this sum.
	 */
	int64_t unpaid;
	struct process_clocks clocks;
	size_t cpu_count;
	struct cpu_account cpus[];
};

struct perf_ledger *perf_ledger_create(size_t cpu_count, int64_t period, enum gap_cause usual_cause,
				       struct lane *lane)
{
	struct perf_ledger *ledger =
		memory_allocate(1, sizeof(*ledger) + cpu_count * sizeof(ledger->cpus[0]));

	ledger->lane = lane;
	ledger->period = period;
	ledger->usual_cause = usual_cause;
	ledger->cpu_count = cpu_count;
	for (size_t cpu = 0; cpu < cpu_count; cpu++)
		ledger->cpus[cpu].cause = usual_cause;
	return ledger;
}

void perf_ledger_destroy(struct perf_ledger *ledger)
{
	if (!ledger)
		return;
	TABLE_FOR_EACH(entry, &ledger->threads)
		free(entry->pointer);
	table_deinit(&ledger->threads);
	process_clocks_deinit(&ledger->clocks);
	free(ledger->changed.items);
	free(ledger);
}

static struct thread_account *find_thread(struct perf_ledger *ledger, int32_t pid, int32_t tid)
{
	struct thread_account *thread = table_get(&ledger->threads, (uint32_t)tid);

	if (!thread) {
		thread = memory_allocate(1, sizeof(*thread) +
						    ledger->cpu_count * sizeof(thread->timers[0]));
		table_put(&ledger->threads, (uint32_t)tid, thread);
	}
	thread->pid = pid;
	thread->tid = tid;
	return thread;
}

static void charge(struct perf_ledger *ledger, struct thread_account *thread, size_t cpu,
		   int64_t amount)
{
	thread->timers[cpu].unpaid += amount;
	ledger->unpaid += amount;
	if (!thread->changed)
		*PUSH(&ledger->changed) = thread;
	thread->changed = true;
}

/* Charges whichever thread is on the CPU for its time up to `time`. */
static void advance(struct perf_ledger *ledger, size_t cpu, int64_t time)
{
	struct cpu_account *account = &ledger->cpus[cpu];

	if (time < account->since)
		return;
	if (account->running) {
		charge(ledger, account->running, cpu, time - account->since);
		account->running->recent_time += time - account->since;
		account->total += time - account->since;
	}
	account->since = time;
}

void perf_ledger_open(struct perf_ledger *ledger, size_t cpu, int32_t pid, int32_t tid,
		      int64_t time)
{
	struct cpu_account *account = &ledger->cpus[cpu];

	if (!account->running) {
		account->running = find_thread(ledger, pid, tid);
		account->since = time;
	}
}

bool perf_ledger_enter(struct perf_ledger *ledger, size_t cpu, const struct perf_record *record)
{
	struct cpu_account *account = &ledger->cpus[cpu];
	struct thread_account *thread = find_thread(ledger, record->pid, record->tid);
	struct timer_account *timer = &thread->timers[cpu];
	bool switches = record->type == PERF_RECORD_SWITCH;
	bool leaves = switches && (record->misc & PERF_RECORD_MISC_SWITCH_OUT);

	/* The id of a thread that has ended passes to another at once if that one calls exec. */
	if (thread->exit_time && record->type == PERF_RECORD_COMM) {
		thread->exit_time = 0;
		for (size_t each = 0; each < ledger->cpu_count; each++)
			thread->timers[each].event_id = 0;
	}
	if (!timer->event_id)
		timer->event_id = record->event_id;
	if (timer->event_id != record->event_id)
		return false;

	if (account->running != thread || (switches && !leaves))
		account->running = NULL;
	advance(ledger, cpu, record->time);
	account->running = leaves || record->type == PERF_RECORD_EXIT ? NULL : thread;
	charge(ledger, thread, cpu, record->type == PERF_RECORD_SAMPLE ? -ledger->period : 0);
	if (record->type == PERF_RECORD_EXIT)
		thread->exit_time = record->time;
	return true;
}

void perf_ledger_blame(struct perf_ledger *ledger, size_t cpu, enum gap_cause cause)
{
	ledger->cpus[cpu].cause = cause;
}

void perf_ledger_reconcile(struct perf_ledger *ledger, size_t cpu, int64_t total, int64_t time)
{
	struct cpu_account *account = &ledger->cpus[cpu];
	int64_t missing = total - account->total;

	/* The kernel's count includes duplicate events. */
	if (missing > time - account->since)
		missing = time - account->since;
	if (missing > 0)
		lane_push(ledger->lane, observation_of_gap(time, UNKNOWN_ID, UNKNOWN_ID, GAP_LOST,
							   (uint64_t)missing));
	*account = (struct cpu_account){ .since = time, .total = total, .cause = GAP_LOST };
	/* Whose time that was is not known, so it would be found missing a second time. */
	process_clocks_deinit(&ledger->clocks);
}

/* Pushes as much of `amount` as is unpaid over all threads, and returns how much that is. */
static int64_t write_off(struct perf_ledger *ledger, const struct thread_account *thread,
			 int64_t time, enum gap_cause cause, int64_t amount)
{
	if (amount > ledger->unpaid)
		amount = ledger->unpaid;
	if (amount <= 0)
		return 0;
	ledger->unpaid -= amount;
	lane_push(ledger->lane,
		  observation_of_gap(time, thread->pid, thread->tid, cause, (uint64_t)amount));
	return amount;
}

static void settle_missed_ticks(struct perf_ledger *ledger, struct thread_account *thread,
				int64_t time)
{
	/* A tick may come somewhat late without having been missed. */
	int64_t grace = ledger->period / 4;

	for (size_t cpu = 0; cpu < ledger->cpu_count; cpu++) {
		struct timer_account *timer = &thread->timers[cpu];
		int64_t missed = (timer->unpaid - grace) / ledger->period * ledger->period;
		int64_t stolen = process_clocks_take_stolen(&ledger->clocks, thread->pid, missed);

		ledger->unpaid -= stolen;
		timer->unpaid -= stolen + write_off(ledger, thread, time, ledger->cpus[cpu].cause,
						    missed - stolen);
	}
}

static void settle_remainder(struct perf_ledger *ledger, const struct thread_account *thread,
			     int64_t time)
{
	int64_t remainder = 0;

	for (size_t cpu = 0; cpu < ledger->cpu_count; cpu++)
		remainder += thread->timers[cpu].unpaid;
	write_off(ledger, thread, time, GAP_UNSAMPLED, remainder);
}

static void forget_thread(struct perf_ledger *ledger, struct thread_account *thread)
{
	for (size_t cpu = 0; cpu < ledger->cpu_count; cpu++)
		if (ledger->cpus[cpu].running == thread)
			ledger->cpus[cpu].running = NULL;
	table_remove(&ledger->threads, (uint32_t)thread->tid);
	free(thread);
}

static void settle_thread(struct perf_ledger *ledger, struct thread_account *thread, int64_t time)
{
	thread->recent_time = 0;
	thread->changed = false;
	if (!thread->exit_time) {
		settle_missed_ticks(ledger, thread, time);
		return;
	}
	/* Just before the exit, while the process model still knows the thread's name. */
	settle_missed_ticks(ledger, thread, thread->exit_time - 1);
	settle_remainder(ledger, thread, thread->exit_time - 1);
	forget_thread(ledger, thread);
}

void perf_ledger_settle(struct perf_ledger *ledger, int64_t time)
{
	for (size_t cpu = 0; cpu < ledger->cpu_count; cpu++)
		advance(ledger, cpu, time);
	for (size_t i = 0; i < ledger->changed.count; i++) {
		const struct thread_account *thread = ledger->changed.items[i];

		process_clocks_count(&ledger->clocks,
				     (struct thread_activity){
					     thread->pid, thread->recent_time,
					     thread->exit_time && thread->tid != thread->pid });
	}
	process_clocks_settle(&ledger->clocks, time, ledger->cpu_count, ledger->lane);
	for (size_t i = 0; i < ledger->changed.count; i++)
		settle_thread(ledger, ledger->changed.items[i], time);
	ledger->changed.count = 0;
	for (size_t cpu = 0; cpu < ledger->cpu_count; cpu++)
		ledger->cpus[cpu].cause = ledger->usual_cause;
}

void perf_ledger_close(struct perf_ledger *ledger, int64_t time)
{
	TABLE_FOR_EACH(entry, &ledger->threads)
		settle_remainder(ledger, entry->pointer, time);
}
