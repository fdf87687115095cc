#include "prof-record/session.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/recording.h"

static bool is_readable(int descriptor)
{
	return poll(&(struct pollfd){ .fd = descriptor, .events = POLLIN }, 1, 0) > 0;
}

/* Sources need descriptors for each thread, and perf events for each CPU as well. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/*
 * The kernel's buffers last a few milliseconds, and a busy target has many threads ahead of the
 * recorder's. Root may go before them; anyone may ask for short turns, which come sooner.
 * A priority that the caller chose stands. Threads started later inherit all this.
 */
static void ask_for_prompt_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice, deadline, period;
	} attributes = { .size = sizeof(attributes), .slice = 100 * MICROSECOND };

	if (sched_getscheduler(0) != SCHED_OTHER || getpriority(PRIO_PROCESS, 0) != 0)
		return;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static struct error *choose_targets(const struct record_options *options,
				    const struct launch *launch, struct targets *targets)
{
	if (!launch)
		return targets_find(options, targets);
	*PUSH(&targets->pids) = launch_pid(launch);
	targets->required = 1;
	targets->held = true;
	return NULL;
}

static struct error *follow(struct recording *recording, struct launch *launch, int interrupt)
{
	const int awaited[] = { interrupt, launch ? launch_descriptor(launch) : -1 };

	while (!recording_is_over(recording) && !is_readable(interrupt) &&
	       (!launch || launch_is_running(launch)))
		TRY(recording_step(recording, awaited, COUNT_OF(awaited)));
	return recording_finish(recording);
}

struct error *session_run(const struct record_options *options, struct cli *cli,
			  struct launch *launch, int interrupt)
{
	SCOPED(targets) targets = { 0 };
	AUTO(recording) recording = NULL;

	raise_descriptor_limit();
	ask_for_prompt_turns();
	TRY(choose_targets(options, launch, &targets));
	TRY(recording_open(options, &targets, &recording));
	/* Only now, so that a refusal leaves an earlier recording as it was. */
	TRY(output_open(cli->output_path, OUTPUT_BINARY | OUTPUT_PRIVATE | OUTPUT_IN_PLACE,
			&cli->output));
	TRY(recording_start(recording, &cli->output->sink));
	if (launch)
		TRY(launch_release(launch));
	else if (!options->duration && !options->max_samples && isatty(STDERR_FILENO))
		cli_notice("recording; press Ctrl-C to finish");
	TRY(follow(recording, launch, interrupt));
	recording_summarize(recording);
	return NULL;
}
