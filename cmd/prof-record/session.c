#include "prof-record/session.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "host/limits.h"
#include "host/live.h"
#include "prof-record/host/signals.h"
#include "prof-record/recording.h"

/* How soon a waiting recorder notices that its targets, or its folder, are gone. */
enum { IDLE_CHECK_MILLISECONDS = 250 };

enum { NEWS_OF_SIGNAL, NEWS_OF_COMMAND, NEWS_OF_TRIGGER, NEWS_COUNT };

struct session {
	const struct record_options *options;
	struct launch *launch;
	struct pollfd news[NEWS_COUNT];
	struct tape *tape; /* or NULL */
	struct host taped_host;
	struct targets targets;
	struct folder folder; /* of the next two, if the options call for them */
	struct rotation rotation;
	struct trigger trigger;
};

static void session_deinit(struct session *session)
{
	descriptor_close(&session->trigger.watch);
	rotation_deinit(&session->rotation);
	descriptor_close(&session->folder.descriptor);
	id_list_deinit(&session->targets.pids);
	tape_destroy(session->tape);
}

static struct error *choose_host(struct session *session)
{
	const struct record_options *options = session->options;

	if (options->tape)
		TRY(tape_create(options->tape, &session->tape));
	if (options->replay)
		TRY(tape_open(options->replay, &session->tape));
	if (session->tape)
		taped_host_init(&session->taped_host, session->tape);
	session->targets.host = session->tape ? &session->taped_host : live_host();
	return NULL;
}

static struct error *choose_targets(struct session *session)
{
	if (!session->options->command)
		return targets_find(session->options, &session->targets);
	*PUSH(&session->targets.pids) =
		(int32_t)TAPED(session->tape, session->launch->pid, "command");
	session->targets.required = 1;
	session->targets.held = true;
	return NULL;
}

static struct error *open_rotation(struct session *session, const char *path)
{
	TRY(folder_open(path, &session->folder));
	TRY(folder_claim(&session->folder, session->options->trigger || session->options->keep));
	rotation_init(&session->rotation, &session->folder, session->options->keep);
	return NULL;
}

static bool is_interrupted(struct session *session)
{
	return poll(&session->news[NEWS_OF_SIGNAL], 1, 0) > 0;
}

static bool is_ending(struct session *session)
{
	return is_interrupted(session) ||
	       (session->launch->pid && !launch_is_running(session->launch));
}

static bool is_asked_to_stop(struct session *session)
{
	enum trigger_request request = REQUEST_NONE;

	while (session->options->trigger &&
	       (request = trigger_next(&session->trigger)) == REQUEST_START)
		trigger_log(&session->trigger, "start ignored: already recording");
	return request == REQUEST_STOP;
}

/* Takes a recording that has been started to its end. */
static struct error *follow(struct session *session, struct recording *recording)
{
	const struct launch *launch = session->launch;
	bool was_stopped = false;

	while (!recording_is_over(recording) && !is_ending(session) &&
	       !(was_stopped = is_asked_to_stop(session)))
		TRY(recording_step(recording, session->news, NEWS_COUNT));

	/* A command's events end before it has given back its memory, which may take a while. */
	while (launch_is_exiting(launch) && !is_interrupted(session))
		poll(session->news, NEWS_COUNT, 1);

	struct recording_end end = { .pid = launch->pid ?: UNKNOWN_ID,
				     .status = launch_status(launch),
				     .reason = END_REASON_EXIT };

	if (recording_has_reached_limit(recording))
		end.reason = END_REASON_DURATION;
	else if (was_stopped || is_interrupted(session))
		end.reason = END_REASON_SIGNAL;
	return recording_finish(recording, end);
}

static struct error *start(struct session *session, struct recording *recording, struct cli *cli)
{
	if (session->options->rotation) {
		TRY(open_rotation(session, cli->output_path));
		return recording_start(recording, &session->rotation, NULL);
	}
	TRY(output_open(cli->output_path, OUTPUT_BINARY | OUTPUT_PRIVATE | OUTPUT_IN_PLACE,
			&cli->output));
	return recording_start(recording, NULL, &cli->output->sink);
}

/* Whether the command still runs, but has become something that this user may not look into. */
static bool has_become_unreadable(const struct launch *launch)
{
	SCOPED(buffer) maps = { 0 };

	return launch_is_running(launch) &&
	       !procfs_read(live_host(), &maps, "/proc/%d/maps", launch->pid) && errno == EACCES;
}

static bool has_died_of_sigsys(const struct launch *launch)
{
	struct process_status status = launch_status(launch);

	return status.kind == EXIT_KIND_SIGNAL && status.number == SIGSYS;
}

static struct error *record_once(struct session *session, struct cli *cli)
{
	const struct record_options *options = session->options;
	SCOPED(recording) recording = { 0 };

	TRY(recording_open(&recording, options, &session->targets));
	/* The output is opened only now, so that a refusal leaves an earlier file as it was. */
	TRY(start(session, &recording, cli));
	TRY(launch_release(session->launch));
	if (!options->command && !options->duration && !options->max_samples &&
	    isatty(STDERR_FILENO))
		cli_notice("recording; press Ctrl-C to finish");
	TRY(options->replay ? recording_replay(&recording) : follow(session, &recording));
	TRY(tape_finish(session->tape));
	recording_summarize(&recording);
	if (has_become_unreadable(session->launch))
		cli_notice("the command is set-user-ID or unreadable; only root can record it");
	if (options->heap && has_died_of_sigsys(session->launch))
		cli_notice(
			"the command died of SIGSYS; its seccomp filter may forbid a call that the heap library makes");
	return NULL;
}

static struct error *record_on_request(struct session *session)
{
	SCOPED(recording) recording = { 0 };
	const struct totals *totals = &recording.writer.totals;

	TRY(targets_find_again(session->options, &session->targets));
	TRY(recording_open(&recording, session->options, &session->targets));
	TRY(recording_start(&recording, &session->rotation, NULL));
	trigger_log(&session->trigger, "started %s", session->rotation.name);
	trigger_show_recording(&session->trigger, true);
	TRY(follow(session, &recording));
	trigger_log(&session->trigger,
		    "stopped%s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " truncated",
		    recording_has_reached_limit(&recording) ? " at the limit" : "", totals->samples,
		    totals->lost, totals->truncated);
	recording_summarize(&recording);
	return NULL;
}

/* Attaches and lets go, so that a refusal comes now and not when the recording is needed. */
static struct error *check_targets(const struct session *session)
{
	SCOPED(recording) recording = { 0 };

	return recording_open(&recording, session->options, &session->targets);
}

static void answer(struct session *session, enum trigger_request request)
{
	struct error *error = request == REQUEST_START ? record_on_request(session) : NULL;

	if (request == REQUEST_STOP)
		trigger_log(&session->trigger, "stop ignored: not recording");
	/* The next recording may fare better: a service comes back, or a disk is cleared. */
	if (error)
		trigger_report(&session->trigger, error);
	trigger_show_recording(&session->trigger, false);
}

static struct error *serve_requests(struct session *session)
{
	const char *path = session->options->trigger;

	TRY(check_targets(session));
	TRY(open_rotation(session, path));
	TRY(trigger_open(&session->trigger, &session->folder));
	session->rotation.trigger = &session->trigger;
	session->news[NEWS_OF_TRIGGER].fd = session->trigger.watch;
	TRY(launch_release(session->launch));
	session->targets.held = false;
	trigger_log(&session->trigger, "waiting; touch %s/start to record, and %s/stop to finish",
		    path, path);
	while (!is_ending(session) && targets_may_return(session->options, &session->targets)) {
		enum trigger_request request = trigger_next(&session->trigger);

		if (request != REQUEST_NONE)
			answer(session, request);
		else
			poll(session->news, NEWS_COUNT, IDLE_CHECK_MILLISECONDS);
		TRY(trigger_check(&session->trigger));
	}
	trigger_log(&session->trigger, "no longer waiting");
	return NULL;
}

struct error *session_run(const struct record_options *options, struct cli *cli,
			  struct launch *launch)
{
	SCOPED(session) session = {
		.options = options,
		.launch = launch,
		.news = { { -1, POLLIN, 0 }, { launch->descriptor, POLLIN, 0 }, { -1, POLLIN, 0 } },
		.folder.descriptor = -1,
		.trigger.watch = -1,
	};

	TRY(signals_watch(&session.news[NEWS_OF_SIGNAL].fd));
	limits_raise();
	TRY(choose_host(&session));
	TRY(choose_targets(&session));
	return options->trigger ? serve_requests(&session) : record_once(&session, cli);
}
