/*
 * Accounts for CPU time that yields no sample.
 *
 * Context switches tell how long each thread was on each CPU, and each sample pays for one period
 * of that. A whole period left unpaid is a tick that fell in the kernel, or that was dropped. What
 * is left when a thread ends was too short to be sampled. Both go to the lane as gaps.
 *
 * CPUs are numbered from 0 here, without holes.
 */
#pragma once

#include "perf/record.h"
#include "process/queue.h"

struct perf_ledger;

/* `usual_cause` is why a tick yields no sample, unless perf_ledger_blame() says otherwise. */
struct perf_ledger *perf_ledger_create(size_t cpu_count, int64_t period, enum gap_cause usual_cause,
				       struct lane *lane);
void perf_ledger_destroy(struct perf_ledger *ledger);

/* Tells of a thread that was on the CPU already when its event was opened. */
void perf_ledger_open(struct perf_ledger *ledger, size_t cpu, int32_t pid, int32_t tid,
		      int64_t time);

/*
 * Enters a CPU's next record. Returns false for a duplicate: a thread that is born while the
 * recorder attaches may have both an event of its own and its parent's.
 */
bool perf_ledger_enter(struct perf_ledger *ledger, size_t cpu, const struct perf_record *record);

/* Gives the cause of the ticks that this CPU has missed since the last settlement. */
void perf_ledger_blame(struct perf_ledger *ledger, size_t cpu, enum gap_cause cause);

/*
 * Mends the account of a CPU whose context switches were dropped, from `total`: the kernel's count
 * of all the threads' time on it, up to `time`.
 */
void perf_ledger_reconcile(struct perf_ledger *ledger, size_t cpu, int64_t total, int64_t time);

/* Pushes the gaps up to `time`, before which every CPU's records must have been entered. */
void perf_ledger_settle(struct perf_ledger *ledger, int64_t time);

/* After the last settlement, pushes what is left as if every thread ended at `time`. */
void perf_ledger_close(struct perf_ledger *ledger, int64_t time);
