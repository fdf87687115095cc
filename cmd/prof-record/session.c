#include "prof-record/session.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/limits.h"
#include "host/live.h"
#include "prof-record/output/rotate.h"
#include "prof-record/output/trigger.h"
#include "prof-record/recording.h"

#define COMPLAINT_INTERVAL (60 * SECOND)

/* How soon a waiting recorder notices that its targets, or its folder, are gone. */
enum { STANDBY_CHECK_MILLISECONDS = 250 };

struct session {
	const struct record_options *options;
	struct launch *launch; /* or NULL */
	int interrupt;
	struct tape *tape; /* or NULL */
	struct host taped_host;
	struct targets targets;
	struct folder folder; /* of the next two, which are NULL unless the options call for them */
	struct rotation *rotation;
	struct trigger *trigger;

	bool lacks_space; /* so that no file is open */
	int64_t next_complaint;
};

static void session_deinit(struct session *session)
{
	trigger_destroy(session->trigger);
	rotation_destroy(session->rotation);
	folder_deinit(&session->folder);
	targets_deinit(&session->targets);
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
		(int32_t)TAPED(session->tape, launch_pid(session->launch), "command");
	session->targets.required = 1;
	session->targets.held = true;
	return NULL;
}

static struct error *open_rotation(struct session *session, const char *path)
{
	TRY(folder_open(path, &session->folder));
	TRY(folder_claim(&session->folder, session->options->trigger || session->options->keep));
	session->rotation = rotation_create(&session->folder, session->options->keep);
	return NULL;
}

enum { NEWS_COUNT = 3 };

/* What becomes readable when there is news of a signal, the command or the trigger. */
struct news {
	int descriptors[NEWS_COUNT];
};

static struct news news_of(const struct session *session)
{
	return (struct news){ { session->interrupt,
				session->launch ? launch_descriptor(session->launch) : -1,
				session->trigger ? trigger_descriptor(session->trigger) : -1 } };
}

static void await_news(const struct session *session, int milliseconds)
{
	struct news news = news_of(session);
	struct pollfd awaited[NEWS_COUNT];

	for (size_t i = 0; i < NEWS_COUNT; i++)
		awaited[i] = (struct pollfd){ news.descriptors[i], POLLIN, 0 };
	poll(awaited, NEWS_COUNT, milliseconds);
}

static bool is_interrupted(const struct session *session)
{
	return poll(&(struct pollfd){ session->interrupt, POLLIN, 0 }, 1, 0) > 0;
}

static bool is_ending(const struct session *session)
{
	return is_interrupted(session) || (session->launch && !launch_is_running(session->launch));
}

static bool is_asked_to_stop(const struct session *session)
{
	enum trigger_request request = REQUEST_NONE;

	while (session->trigger && (request = trigger_next(session->trigger)) == REQUEST_START)
		trigger_log(session->trigger, "start ignored: already recording");
	return request == REQUEST_STOP;
}

static struct error *complete_file(const struct session *session)
{
	TRY(rotation_complete_file(session->rotation));
	if (session->trigger)
		trigger_log(session->trigger, "wrote %s", rotation_file_name(session->rotation));
	return NULL;
}

static struct error *rotate(struct session *session, struct recording *recording)
{
	if (!session->lacks_space) {
		TRY(recording_end_stream(recording));
		TRY(complete_file(session));
	}
	TRY(rotation_begin_file(session->rotation, recording_lag(recording)));
	return recording_begin_stream(recording);
}

static struct error *take_step(struct session *session, struct recording *recording)
{
	if (recording_is_at_boundary(recording)) {
		TRY(rotate(session, recording));
		session->lacks_space = false;
	}
	recording_wait(recording, news_of(session).descriptors, NEWS_COUNT);
	return recording_step(recording);
}

/* A continuous recording outlasts a full disk. The next file that can be written marks the gap. */
static struct error *outlast(struct session *session, struct recording *recording,
			     struct error *error)
{
	if (!error || !session->options->rotation ||
	    (error->code != ENOSPC && error->code != EDQUOT))
		return error;
	if (clock_now() >= session->next_complaint) {
		cli_notice("%s; samples count as " MARKER_LOST " until there is space",
			   error->message);
		session->next_complaint = clock_now() + COMPLAINT_INTERVAL;
	}
	error_destroy(error);
	recording_abandon_stream(recording);
	session->lacks_space = true;
	return NULL;
}

static struct recording_end explain_end(const struct session *session,
					const struct recording *recording, bool was_stopped)
{
	struct recording_end end = { .pid = UNKNOWN_ID, .reason = END_REASON_EXIT };

	if (session->launch) {
		end.pid = launch_pid(session->launch);
		end.status = launch_status(session->launch);
	}
	if (recording_has_reached_limit(recording))
		end.reason = END_REASON_DURATION;
	else if (was_stopped || is_interrupted(session))
		end.reason = END_REASON_SIGNAL;
	return end;
}

/* Takes a recording that has been started to its end. */
static struct error *follow(struct session *session, struct recording *recording)
{
	bool was_stopped = false;

	while (!recording_is_over(recording) && !is_ending(session) &&
	       !(was_stopped = is_asked_to_stop(session)))
		TRY(outlast(session, recording, take_step(session, recording)));

	/* A command's events end before it has given back its memory, which may take a while. */
	while (session->launch && launch_is_exiting(session->launch) && !is_interrupted(session))
		await_news(session, 1);
	if (session->lacks_space)
		TRY(rotate(session, recording));
	session->lacks_space = false;
	TRY(recording_finish(recording, explain_end(session, recording, was_stopped)));
	return session->rotation ? complete_file(session) : NULL;
}

static struct error *replay(struct recording *recording)
{
	while (recording_wait(recording, NULL, 0))
		TRY(recording_step(recording));
	return recording_finish(
		recording, (struct recording_end){ .pid = UNKNOWN_ID, .reason = END_REASON_EXIT });
}

static struct error *open_destination(struct session *session, struct cli *cli, struct sink **sink)
{
	if (session->options->rotation) {
		TRY(open_rotation(session, cli->output_path));
		*sink = rotation_sink(session->rotation);
		return rotation_begin_file(session->rotation, 0);
	}
	TRY(output_open(cli->output_path, OUTPUT_BINARY | OUTPUT_PRIVATE | OUTPUT_IN_PLACE,
			&cli->output));
	*sink = &cli->output->sink;
	return NULL;
}

/* Whether the command still runs, but has become something that this user may not look into. */
static bool has_escaped(const struct launch *launch)
{
	SCOPED(buffer) maps = { 0 };

	return launch_is_running(launch) &&
	       !procfs_read(live_host(), &maps, "/proc/%d/maps", launch_pid(launch)) &&
	       errno == EACCES;
}

static bool has_died_of_sigsys(const struct launch *launch)
{
	struct process_status status = launch_status(launch);

	return status.kind == EXIT_KIND_SIGNAL && status.number == SIGSYS;
}

static struct error *record_once(struct session *session, struct cli *cli)
{
	const struct record_options *options = session->options;
	AUTO(recording) recording = NULL;
	struct sink *sink = NULL;

	TRY(recording_open(options, &session->targets, &recording));
	/* Only now, so that a refusal leaves an earlier recording as it was. */
	TRY(open_destination(session, cli, &sink));
	TRY(recording_start(recording, sink));
	if (session->launch)
		TRY(launch_release(session->launch));
	else if (!options->duration && !options->max_samples && isatty(STDERR_FILENO))
		cli_notice("recording; press Ctrl-C to finish");
	TRY(options->replay ? replay(recording) : follow(session, recording));
	TRY(tape_finish(session->tape));
	recording_summarize(recording);
	if (session->launch && has_escaped(session->launch))
		cli_notice("the command is set-user-ID or unreadable; only root can record it");
	if (session->launch && options->heap && has_died_of_sigsys(session->launch))
		cli_notice(
			"the command died of SIGSYS; its seccomp filter may forbid a call that the heap library makes");
	return NULL;
}

static struct error *record_on_request(struct session *session)
{
	SCOPED(targets) targets = { .host = session->targets.host };
	AUTO(recording) recording = NULL;

	TRY(targets_find_again(session->options, &session->targets, &targets));
	TRY(recording_open(session->options, &targets, &recording));
	TRY(rotation_begin_file(session->rotation, 0));
	TRY(recording_start(recording, rotation_sink(session->rotation)));
	trigger_log(session->trigger, "started %s", rotation_file_name(session->rotation));
	trigger_show_recording(session->trigger, true);
	TRY(follow(session, recording));

	const struct totals *totals = recording_totals(recording);
	trigger_log(session->trigger,
		    "stopped%s: %" PRIu64 " samples, %" PRIu64 " lost, %" PRIu64 " truncated",
		    recording_has_reached_limit(recording) ? " at the limit" : "", totals->samples,
		    totals->lost, totals->truncated);
	recording_summarize(recording);
	return NULL;
}

/* Attaches and lets go, so that a refusal comes now and not when the recording is needed. */
static struct error *rehearse(const struct session *session)
{
	AUTO(recording) recording = NULL;

	return recording_open(session->options, &session->targets, &recording);
}

static void answer(struct session *session, enum trigger_request request)
{
	struct error *error = request == REQUEST_START ? record_on_request(session) : NULL;

	if (request == REQUEST_STOP)
		trigger_log(session->trigger, "stop ignored: not recording");
	/* The next recording may fare better: a service comes back, or a disk is cleared. */
	if (error)
		trigger_report(session->trigger, error);
	trigger_show_recording(session->trigger, false);
}

static struct error *stand_by(struct session *session)
{
	const char *path = session->options->trigger;

	TRY(rehearse(session));
	TRY(open_rotation(session, path));
	TRY(trigger_open(&session->folder, &session->trigger));
	if (session->launch)
		TRY(launch_release(session->launch));
	trigger_log(session->trigger, "waiting; touch %s/start to record, and %s/stop to finish",
		    path, path);
	while (!is_ending(session) && targets_may_return(session->options, &session->targets)) {
		enum trigger_request request = trigger_next(session->trigger);

		if (request != REQUEST_NONE)
			answer(session, request);
		else
			await_news(session, STANDBY_CHECK_MILLISECONDS);
		TRY(trigger_check(session->trigger));
	}
	trigger_log(session->trigger, "no longer waiting");
	return NULL;
}

struct error *session_run(const struct record_options *options, struct cli *cli,
			  struct launch *launch, int interrupt)
{
	SCOPED(session) session = { .options = options,
				    .launch = launch,
				    .interrupt = interrupt,
				    .folder = { .descriptor = -1 } };

	limits_raise();
	TRY(choose_host(&session));
	TRY(choose_targets(&session));
	return options->trigger ? stand_by(&session) : record_once(&session, cli);
}
