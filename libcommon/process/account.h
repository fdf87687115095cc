/*
 * The account of each thread's time. Context switches or the scheduler's counters say how long
 * the thread was running, runnable and blocked. Each stack is then charged for what it can be
 * shown to have spent, and the rest goes to a marker. So the weights add up to the time.
 *
 * Only a sampler inside Ruby or Perl counts for itself; its thread_times.h says why.
 */
#pragma once

#include "process/cpu_clock.h"

/* However low the rate, threads are polled this often, since nothing is written until then. */
#define MAX_POLL_INTERVAL (100 * MILLISECOND)

struct account_rules {
	int64_t period;		 /* 0 if it varies */
	bool follows_threads;	 /* otherwise each sample brings its own weight */
	bool counts_waits;	 /* wall mode */
	bool is_polled;		 /* time comes from THREAD_CLOCK, and not from SWITCH */
	bool hides_kernel;	 /* a timer that goes off in the kernel yields no sample */
	bool has_process_clocks; /* a process that runs gets a PROCESS_CLOCK soon after */
	bool pools_waits;	 /* a fair share of the switches have stacks, if not all */
	bool holds_waits;	 /* a wait is charged only at its end, when its waker is known */
};

struct charge {
	enum gap_cause gap; /* GAP_NONE for the thread's last stack */
	enum thread_state state;
	int64_t weight;
	uint64_t count;
	bool is_estimated;
};

/* Set `clock` and zero the rest. Until it is opened, only a given weight is charged. */
struct account {
	struct cpu_clock *clock; /* of its process */
	enum gap_cause stack;	 /* GAP_NONE if the last sample had a stack */
	bool is_open;
	bool lacks_switch_stacks; /* those taken at switches lack script frames, or a root */
	/*
	 * A switch's stack has lacked its goroutine. Until the thread blocks, all its waits for a
	 * CPU go to its next samples, since moving only the cut ones would skew the shares.
	 */
	bool estimates_preemptions;
	bool waits_at_stack;	 /* the last sample shows where the present wait is */
	enum thread_state state; /* STATE_UNKNOWN after switches have been lost */
	int64_t since;		 /* its time up to here is in the sums below */
	int64_t wait_start;
	int64_t settled_at; /* when its missed samples were last charged */
	uint64_t cpus;	    /* a bit for each that it has run on: each has a timer of its own */

	/* What has not been charged yet. */
	int64_t running;
	int64_t waiting;  /* in the present wait */
	int64_t runnable; /* in earlier waits whose stacks are not known */
	int64_t blocked;  /* likewise */
	int64_t *pools;	  /* likewise, by their length; see `pools_waits` */

	int64_t uncounted; /* weight that has not yet made up a period */

	/* Of a thread that is polled. */
	struct observed_thread_clock reading; /* the latest; account_open() keeps it */
	int64_t longest_wait;		      /* the most that a stack found now is charged */
	int64_t unsampled_system_time;
};

/* What all accounts share. Set the first four fields, and zero the rest. */
struct accounts {
	struct account_rules rules;
	void (*charge)(struct accounts *accounts, struct account *account,
		       const struct charge *charge);
	int64_t start; /* time outside these is not charged */
	int64_t end;

	int64_t counted; /* running time so far, to compare with the kernel's counter */
	/*
	 * Running time that no sample has been charged for. When related threads take turns on a
	 * CPU, the kernel lets them swap timers, so that one gets the samples that another lacks.
	 * Markers are therefore never charged more than this sum.
	 */
	int64_t uncharged;
	int64_t surplus; /* periods sampled in threads that had not run for so long */
	int64_t samples_lost_until;
	int64_t throttled_until;
	int64_t switches_lost_until;
	int64_t uncounted[GAP_CAUSE_COUNT]; /* weight that has not yet made up a period */
};

void account_deinit(struct account *account);

/* Begins to follow a thread. `state` may be a guess: the next switch or sample corrects it. */
void account_open(struct account *account, int64_t time, enum thread_state state);

/* Charges all that is left, since the thread or the recording has ended. */
void account_close(struct accounts *accounts, struct account *account, int64_t time);

/* Whether the thread is blocked, or may be, and nothing shows where. */
static inline bool account_lacks_wait_stack(const struct account *account)
{
	return account->is_open && !account->waits_at_stack &&
	       (account->state == STATE_BLOCKED || account->state == STATE_UNKNOWN);
}

/* Whether account_sample() would have any use for the stack of this SAMPLE. */
bool account_wants_stack(const struct accounts *accounts, const struct account *account,
			 const struct observation *observation);

/* Each takes in one type of observation. The stack of a SAMPLE must be the thread's last by now. */
void account_sample(struct accounts *accounts, struct account *account,
		    const struct observation *observation);
void account_switch(struct accounts *accounts, struct account *account,
		    const struct observation *observation);
void account_read_clock(struct accounts *accounts, struct account *account,
			const struct observation *observation);

/* Adds the time up to `time`, and charges a long wait as far as it has gone. */
void account_advance(struct accounts *accounts, struct account *account, int64_t time);

/* Charges the timer's missed samples to a marker. Those within `*stolen` time only lower that. */
void account_settle(struct accounts *accounts, struct account *account, int64_t time,
		    int64_t *stolen);

/* Charges a marker for running time that was in no account. */
void account_add_missed(struct accounts *accounts, struct account *account, enum gap_cause cause,
			int64_t amount);

/* Switches have been lost from `time` on, so the thread may have done anything. */
void account_lose_track(struct accounts *accounts, struct account *account, int64_t time);
