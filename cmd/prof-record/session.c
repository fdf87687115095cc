#include "prof-record/session.h"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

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
