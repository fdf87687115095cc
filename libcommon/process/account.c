#include "process/account.h"

#include "base/clock.h"
#include "base/memory.h"
#include "process/late_samples.h"

/* A wait without a stack is a [short wait] below this length, and [unsampled] from there on. */
#define LONG_WAIT (100 * MILLISECOND)

/* So much time without a sample may have been stolen by a hypervisor. The process's clock tells. */
#define SUSPECT_DELAY (4 * MILLISECOND)

/* How much blocked time may wait for a poll to find a stack. Polls hit and miss by chance. */
#define POLL_ALLOWANCE(period) (10 * MILLISECOND + 8 * (period))

/* The counters of a thread that is on a CPU lag by up to a tick of the slowest kernel's clock. */
#define SCHEDSTAT_LAG (10 * MILLISECOND)

/* Waits of up to 8 ms are pooled, with 8 pools for each doubling of their length from 1 µs. */
enum { FIRST_OCTAVE = 10, OCTAVES = 13, OCTAVE_BITS = 3, POOLS = OCTAVES << OCTAVE_BITS };

static int64_t take_all(int64_t *owed)
{
	int64_t amount = *owed;

	*owed = 0;
	return amount;
}

static void charge(struct accounts *accounts, struct account *account, struct charge charge)
{
	int64_t period = accounts->rules.period;
	/* Whole periods compress best. Only in wall mode must each thread's sum be exact. */
	bool is_rounded = charge.gap && !accounts->rules.counts_waits;
	int64_t *uncounted = is_rounded ? &accounts->uncounted[charge.gap] : &account->uncounted;

	if (charge.weight <= 0)
		return;
	if (period && !charge.count) {
		*uncounted += charge.weight;
		charge.count = (uint64_t)(*uncounted / period);
		*uncounted %= period;
		if (is_rounded)
			charge.weight = (int64_t)charge.count * period;
	}
	if (charge.weight)
		accounts->charge(accounts, account, &charge);
}

static void charge_marker(struct accounts *accounts, struct account *account, enum gap_cause gap,
			  enum thread_state state, int64_t weight)
{
	charge(accounts, account, (struct charge){ .gap = gap, .state = state, .weight = weight });
}

static void charge_stack(struct accounts *accounts, struct account *account,
			 enum thread_state state, int64_t weight)
{
	charge_marker(accounts, account, account->stack, state, weight);
}

static void charge_estimate(struct accounts *accounts, struct account *account,
			    enum thread_state state, int64_t weight)
{
	charge(accounts, account,
	       (struct charge){ account->stack, state, weight, .is_estimated = true });
}

static void charge_missed_wait(struct accounts *accounts, struct account *account,
			       enum thread_state state, int64_t weight)
{
	charge_marker(accounts, account, weight < LONG_WAIT ? GAP_SHORT_WAIT : GAP_UNSAMPLED, state,
		      weight);
}

/* Returns how much of the running time could be charged to the marker. */
static int64_t charge_running_gap(struct accounts *accounts, struct account *account,
				  enum gap_cause cause, int64_t amount)
{
	amount = MAX(MIN(amount, accounts->uncharged), 0);
	accounts->uncharged -= amount;
	charge_marker(accounts, account, cause, STATE_RUNNING, amount);
	return amount;
}

static bool is_recorded(const struct accounts *accounts, int64_t time)
{
	return time >= accounts->start && time <= accounts->end;
}

/* Moves the account on to `time`, and returns how much of the way lies within the recording. */
static int64_t move_on(const struct accounts *accounts, struct account *account, int64_t time)
{
	int64_t from = MAX(account->since, accounts->start);
	int64_t to = MIN(time, accounts->end);

	account->since = MAX(account->since, time);
	return MAX(to, from) - from;
}

/* Adds the time up to `time` to that spent in `state`; or to [lost], if the state is unknown. */
static void add_time(struct accounts *accounts, struct account *account, enum thread_state state,
		     int64_t time)
{
	int64_t elapsed = MAX(time - account->since, 0);
	int64_t recorded = move_on(accounts, account, time);

	if (account->state == STATE_UNKNOWN) {
		if (accounts->rules.counts_waits)
			charge_marker(accounts, account, GAP_LOST, STATE_RUNNING, recorded);
	} else if (state == STATE_RUNNING) {
		cpu_clock_count(account->clock, elapsed);
		accounts->counted += elapsed;
		accounts->uncharged += recorded;
		account->running += recorded;
	} else if (accounts->rules.counts_waits) {
		account->waiting += recorded;
	}
}

/*
 * Where only some switches have stacks, a wait that has one stands for the earlier ones of nearly
 * the same length. That is fair to each function, and keeps the thread's total exact.
 */
static int64_t *find_pool(struct account *account, enum thread_state state, int64_t length)
{
	uint64_t bits = (uint64_t)MAX(length, 1 << FIRST_OCTAVE);
	int octave = 63 - __builtin_clzll(bits);
	size_t step = bits >> (octave - OCTAVE_BITS) & ((1 << OCTAVE_BITS) - 1);
	size_t index = ((size_t)(octave - FIRST_OCTAVE) << OCTAVE_BITS) + step;

	if (index >= POOLS || (!account->pools && account->waits_at_stack))
		return NULL;
	if (!account->pools)
		account->pools = memory_allocate((size_t)2 * POOLS, sizeof(*account->pools));
	return &account->pools[2 * index + (state == STATE_BLOCKED)];
}

/*
 * From a switch's sample to the switch itself the kernel has interrupts off, mostly to copy the
 * stack. No timer can sample that, so it counts with the wait, and not with other running time.
 */
static void begin_wait(struct accounts *accounts, struct account *account, int64_t time)
{
	int64_t before = account->running;

	add_time(accounts, account, STATE_RUNNING, time);
	account->wait_start = time;

	int64_t switching = account->waits_at_stack ? account->running - before : 0;

	account->running -= switching;
	accounts->uncharged -= switching;
	account->waiting += switching;
}

static void end_wait(struct accounts *accounts, struct account *account, int64_t time)
{
	enum thread_state state = account->state == STATE_BLOCKED ? STATE_BLOCKED : STATE_RUNNABLE;

	add_time(accounts, account, state, time);
	int64_t amount = take_all(&account->waiting);
	bool has_switch_stacks = !account->lacks_switch_stacks && !account->estimates_preemptions;
	int64_t *pool = accounts->rules.pools_waits && has_switch_stacks && amount ?
				find_pool(account, state, time - account->wait_start) :
				NULL;

	/* The next sample tells where a thread was preempted only if it has not blocked since. */
	if (state == STATE_BLOCKED && account->runnable >= accounts->rules.period / 8)
		charge_missed_wait(accounts, account, STATE_RUNNABLE, take_all(&account->runnable));
	if (account->waits_at_stack) {
		charge_stack(accounts, account, state, amount);
		charge_estimate(accounts, account, state, pool ? take_all(pool) : 0);
	} else if (pool) {
		*pool += amount;
	} else if (state == STATE_RUNNABLE) {
		account->runnable += amount;
	} else if ((account->blocked += amount) >= accounts->rules.period) {
		charge_missed_wait(accounts, account, state, take_all(&account->blocked));
	}
	account->waits_at_stack = false;
}

void account_deinit(struct account *account)
{
	free(account->pools);
}

void account_open(struct account *account, int64_t time, enum thread_state state)
{
	account_deinit(account);
	*account = (struct account){ .clock = account->clock,
				     .reading = account->reading,
				     .is_open = true,
				     .state = state,
				     .since = time,
				     .wait_start = time,
				     .settled_at = time };
}

void account_switch(struct accounts *accounts, struct account *account,
		    const struct observation *observation)
{
	if (!account->is_open || observation->time < accounts->switches_lost_until)
		return;
	if (observation->state == STATE_RUNNING)
		end_wait(accounts, account, observation->time);
	else
		begin_wait(accounts, account, observation->time);

	account->estimates_preemptions &= observation->state != STATE_BLOCKED;
	account->waits_at_stack &= !account->estimates_preemptions;
	account->state = observation->state;
	account->cpus |= UINT64_C(1) << observation->cpu % 64;
}

/* How much of the running time has certainly passed a timer without yielding a sample. */
static int64_t missed_samples(const struct accounts *accounts, const struct account *account)
{
	int64_t period = accounts->rules.period;
	int64_t other_timers = MAX(__builtin_popcountll(account->cpus) - 1, 0);

	/* A timer may go off a quarter of a period late without having been missed. */
	return MAX((account->running - period / 4) / period - other_timers, 0) * period;
}

void account_settle(struct accounts *accounts, struct account *account, int64_t time,
		    int64_t *stolen)
{
	if (!account->is_open || accounts->rules.is_polled)
		return;

	bool was_throttled = account->settled_at < accounts->throttled_until;
	enum gap_cause usual =
		accounts->rules.hides_kernel && !was_throttled ? GAP_KERNEL : GAP_UNSAMPLED;
	enum gap_cause cause =
		account->settled_at < accounts->samples_lost_until ? GAP_LOST : usual;
	int64_t missed = missed_samples(accounts, account);
	int64_t excused = MIN(missed, *stolen);

	*stolen -= excused;
	accounts->uncharged -= excused;
	account->running -=
		excused + charge_running_gap(accounts, account, cause, missed - excused);
	account->settled_at = time;
}

/* In wall mode each thread's sum must be right, so samples move to the threads that lack them. */
static int64_t periods_to_charge(struct accounts *accounts, const struct account *account)
{
	int64_t period = accounts->rules.period;
	int64_t periods = 1;

	if (!accounts->rules.counts_waits)
		return 1;
	if (account->running < period / 4)
		periods = 0;
	else if (account->running >= 2 * period)
		periods = MIN(account->running / period, 1 + accounts->surplus);
	accounts->surplus += 1 - periods;
	return periods;
}

static void take_timer_sample(struct accounts *accounts, struct account *account,
			      const struct observation *observation)
{
	int64_t period = accounts->rules.period;
	int64_t time = observation->time;
	bool lacks_switches = time < accounts->switches_lost_until;

	if (!lacks_switches) {
		add_time(accounts, account, STATE_RUNNING, time);
		account->state = STATE_RUNNING;
		account->cpus |= UINT64_C(1) << observation->cpu % 64;
	}
	if (!is_recorded(accounts, time) || (lacks_switches && accounts->rules.counts_waits))
		return;

	int64_t weight = period * periods_to_charge(accounts, account);

	accounts->uncharged -= period;
	account->running -= weight;
	charge_estimate(accounts, account, STATE_RUNNABLE, take_all(&account->runnable));
	charge_stack(accounts, account, STATE_RUNNING, weight);
	if (!accounts->rules.has_process_clocks ||
	    missed_samples(accounts, account) < SUSPECT_DELAY)
		account_settle(accounts, account, time, &(int64_t){ 0 });
}

/* The source only infers that the timer has gone off, so the charge is limited to what is owed. */
static void take_kernel_sample(struct accounts *accounts, struct account *account,
			       const struct observation *observation)
{
	int64_t period = accounts->rules.period;

	if (!account->is_open || account->state != STATE_RUNNING)
		return;
	add_time(accounts, account, STATE_RUNNING, observation->time);

	int64_t owed = MAX(MIN(account->running, accounts->uncharged) + period / 16, 0);
	int64_t weight = MIN(observation->sample.weight, owed / period * period);

	accounts->uncharged -= weight;
	account->running -= weight;
	charge_estimate(accounts, account, STATE_RUNNABLE, take_all(&account->runnable));
	charge_estimate(accounts, account, STATE_RUNNING, weight);
}

/* Takes the nearest number of whole periods from what is `owed`. */
static int64_t take_periods(int64_t *owed, int64_t period)
{
	int64_t amount = MAX(*owed + period / 2, 0) / period * period;

	*owed -= amount;
	return amount;
}

static void take_poll(struct accounts *accounts, struct account *account,
		      const struct observed_sample *seen)
{
	int64_t period = accounts->rules.period;

	if (seen->state == STATE_BLOCKED) {
		int64_t amount = MAX(MIN(account->blocked, account->longest_wait), 0);

		account->blocked -= amount;
		account->waits_at_stack = true;
		charge_stack(accounts, account, STATE_BLOCKED, amount);
		charge_missed_wait(accounts, account, STATE_RUNNABLE,
				   take_periods(&account->runnable, period));
		return;
	}

	int64_t amount = take_periods(&account->running, period);
	int64_t weight = MIN(amount, max_periods_per_sample(period) * period);

	accounts->uncharged -= amount;
	if (seen->flags & OBSERVED_AFTER_SYSCALL)
		account->unsampled_system_time -= amount;
	charge_estimate(accounts, account, STATE_RUNNABLE,
			take_periods(&account->runnable, period));
	charge_stack(accounts, account, STATE_RUNNING, weight);
	charge_marker(accounts, account, GAP_UNSAMPLED, STATE_RUNNING, amount - weight);
}

bool account_wants_stack(const struct accounts *accounts, const struct account *account,
			 const struct observation *observation)
{
	/*
	 * A thread that waits for a CPU is mostly found just after the call that woke it, or that
	 * woke another. Such samples count only up to the system time that the kernel has measured.
	 */
	if (observation->sample.flags & OBSERVED_AFTER_SYSCALL &&
	    observation->sample.flags & OBSERVED_OFF_CPU)
		return account->unsampled_system_time > 0;
	if (observation->sample.cause != CAUSE_BLOCKED)
		return true;

	/* The switches prove whether the thread stayed off-CPU while its stack was copied. */
	return account->is_open && !(observation->sample.gap && account->waits_at_stack) &&
	       observation->sample.began >=
		       MAX(account->wait_start, accounts->switches_lost_until) &&
	       (account->state != STATE_RUNNING || account->since == account->wait_start);
}

void account_sample(struct accounts *accounts, struct account *account,
		    const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;

	account->stack = seen->gap;
	bool is_timer = seen->cause == CAUSE_TIMER;

	if (seen->cause == CAUSE_GIVEN || (is_timer && !account->is_open)) {
		accounts->counted += seen->weight;
		if (is_recorded(accounts, observation->time) || seen->gap)
			charge(accounts, account,
			       (struct charge){ seen->gap, seen->state, seen->weight, seen->count,
						false });
	} else if (is_timer) {
		take_timer_sample(accounts, account, observation);
	} else if (seen->cause == CAUSE_KERNEL) {
		take_kernel_sample(accounts, account, observation);
	} else if (seen->cause == CAUSE_POLL) {
		take_poll(accounts, account, seen);
	} else if (seen->cause == CAUSE_SWITCH) {
		account->waits_at_stack = observation->time >= accounts->switches_lost_until;
		if (account->waits_at_stack && account->state == STATE_RUNNING)
			add_time(accounts, account, STATE_RUNNING, observation->time);
	} else {
		add_time(accounts, account, STATE_BLOCKED, observation->time);
		account->state = STATE_BLOCKED;
		account->waits_at_stack = true;
	}
}

/* How much the counters have grown. Zero if exec has given the leader another thread's counters. */
static struct observed_thread_clock counted_since(const struct observed_thread_clock *before,
						  struct observed_thread_clock now, int64_t elapsed)
{
	now.ran -= before->ran;
	now.waited -= before->waited;
	now.turns -= before->turns;
	now.system_time -= before->system_time;
	if (now.ran < 0 || now.turns < 0 || now.ran > elapsed + SCHEDSTAT_LAG + MAX_BACKLOG)
		return (struct observed_thread_clock){ 0 };
	return now;
}

void account_read_clock(struct accounts *accounts, struct account *account,
			const struct observation *observation)
{
	const struct observed_thread_clock *reading = &observation->thread_clock;
	int64_t elapsed = observation->time - account->since;
	struct observed_thread_clock spent = counted_since(&account->reading, *reading, elapsed);

	account->reading = *reading;
	if (!account->is_open)
		return;

	int64_t recorded = move_on(accounts, account, observation->time);
	double share = elapsed > 0 ? (double)recorded / (double)elapsed :
				     is_recorded(accounts, observation->time);
	/* Without the recorder, a thread that it has halted would have run. */
	int64_t halted = accounts->rules.counts_waits && reading->halted_at ?
				 observation->time - reading->halted_at :
				 0;
	int64_t ran = (int64_t)((double)(spent.ran + halted) * share);
	int64_t interval = MIN(accounts->rules.period, MAX_POLL_INTERVAL);

	/* If the thread has waited several times, the last wait gets one interval at most. */
	account->longest_wait = spent.turns <= 1 ? elapsed : MIN(elapsed, interval);
	account->unsampled_system_time += spent.system_time;
	cpu_clock_count(account->clock, spent.ran);
	accounts->uncharged += ran;
	account->running += ran;
	if (accounts->rules.counts_waits) {
		int64_t missed = account->blocked - POLL_ALLOWANCE(accounts->rules.period);

		/* Only the counters of a blocked thread are up to date. */
		if (account->state == STATE_BLOCKED && missed > 0) {
			account->blocked -= missed;
			charge_missed_wait(accounts, account, STATE_BLOCKED, missed);
		}
		account->blocked += recorded - ran;

		/* Until the SWITCH that has ended its sleep, it was charged as blocked. */
		if (account->state == STATE_RUNNING)
			spent.waited = MIN(spent.waited, elapsed - spent.ran);

		/* A wait for a CPU is counted at its end, even if it predates the recording. */
		int64_t waited = MAX(MIN(spent.waited, account->blocked), 0);

		account->blocked -= waited;
		account->runnable += waited;
	}
	account->state = reading->state;
	account->waits_at_stack &= reading->state == STATE_BLOCKED;
}

void account_advance(struct accounts *accounts, struct account *account, int64_t time)
{
	if (!account->is_open)
		return;
	if (account->state == STATE_RUNNING && !accounts->rules.is_polled) {
		add_time(accounts, account, STATE_RUNNING, time);
	} else if (account->waits_at_stack && !accounts->rules.holds_waits) {
		add_time(accounts, account, account->state, time);
		charge_stack(accounts, account, account->state, take_all(&account->waiting));
	}
}

void account_add_missed(struct accounts *accounts, struct account *account, enum gap_cause cause,
			int64_t amount)
{
	accounts->uncharged += amount;
	charge_running_gap(accounts, account, cause, amount);
}

static void end_interval(struct accounts *accounts, struct account *account, int64_t time)
{
	if (account->state == STATE_RUNNING && !accounts->rules.is_polled)
		add_time(accounts, account, STATE_RUNNING, time);
	else
		end_wait(accounts, account, time);
}

void account_lose_track(struct accounts *accounts, struct account *account, int64_t time)
{
	if (!account->is_open)
		return;
	end_interval(accounts, account, time);
	account->state = STATE_UNKNOWN;
}

void account_close(struct accounts *accounts, struct account *account, int64_t time)
{
	if (!account->is_open)
		return;

	/* The remainder passes from thread to thread, so that brief ones add up to a count. */
	account->uncounted += take_all(&accounts->uncounted[GAP_NONE]);
	end_interval(accounts, account, time);
	account_settle(accounts, account, time, &(int64_t){ 0 });
	if (accounts->rules.counts_waits) {
		accounts->uncharged -= account->running;
		charge_marker(accounts, account, GAP_UNSAMPLED, STATE_RUNNING, account->running);
	} else {
		charge_running_gap(accounts, account, GAP_UNSAMPLED, account->running);
	}
	for (size_t i = 0; account->pools && i < (size_t)2 * POOLS; i++)
		charge_marker(accounts, account, GAP_SHORT_WAIT,
			      i % 2 ? STATE_BLOCKED : STATE_RUNNABLE, account->pools[i]);
	charge_missed_wait(accounts, account, STATE_RUNNABLE, account->runnable);
	charge_missed_wait(accounts, account, STATE_BLOCKED, account->blocked);
	accounts->uncounted[GAP_NONE] = take_all(&account->uncounted);
	account->is_open = false;
}
