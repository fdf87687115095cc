#include "prof-record/recording.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/output/ledger.h"
#include "prof-record/sources/channel/invitation.h"
#include "stream/secrets.h"

/*
 * Samples are unwound in batches this far apart: a wakeup with cold caches costs more than they do.
 */
#define FLUSH_INTERVAL (200 * MILLISECOND)
#define IDLE_FLUSH_INTERVAL (480 * MILLISECOND)

/* How often to look whether the sources have passed a boundary that the clock has. */
#define BOUNDARY_WAIT (20 * MILLISECOND)

#define COMPLAINT_INTERVAL (60 * SECOND)

enum { QUEUE_LIMIT_A_CPU = 2 << 20 };

/* A `length` of 0 stands for no limit. */
static int64_t deadline(int64_t start, int64_t length)
{
	return length && length < INT64_MAX - start ? start + length : INT64_MAX;
}

/* The command line of what is recorded: of the first, if there are several. */
static char *describe_subject(const struct record_options *options, const struct targets *targets)
{
	SCOPED(buffer) text = { 0 };

	if (record_is_machine_wide(options))
		return options->cgroup ? text_format("cgroup %s", options->cgroup) :
					 text_copy("all processes");
	if (!options->command)
		return procfs_read_command(targets->host, targets->pids.items[0]);
	for (char *const *word = options->command; *word; word++)
		secrets_add_argument(&text, *word);
	return buffer_take_text(&text);
}

static struct error *open_sources(struct recording *recording)
{
	TRY(driver_open(&recording->driver, &recording->setup));
	recording->rules = recording->driver.backend->rules;
	recording->rules.period = (int64_t)recording->options.period;
	recording->rules.counts_waits = recording->options.mode == RECORD_WALL;
	return NULL;
}

/* Replaces the samplers by a back end, which reads all scripts from outside. */
static struct error *reopen_with_backend(struct recording *recording)
{
	driver_close(&recording->driver);
	queue_clear(recording->setup.queue);
	recording->options.sampler = SAMPLED_NONE;
	return open_sources(recording);
}

static void create_model(struct recording *recording)
{
	const struct record_options *options = &recording->options;
	struct process_model_options chosen = {
		.user_tasks = options->tasks		   ? USER_TASKS_SAMPLED :
			      options->mode == RECORD_WALL ? USER_TASKS_NOTICED :
							     USER_TASKS_IGNORED,
		.method = options->unwind,
		.language = options->language,
		.keeps_native = options->native,
		.has_readers = recording->driver.backend->reader_cpus.count,
		.regions_only = options->regions_only,
		.has_releases = options->heap == HEAP_AT_END || options->heap == HEAP_AT_PEAK,
		.held_pid = recording->targets.held ? recording->targets.pids.items[0] : 0,
		.rules = recording->rules,
		.host = recording->host,
		.recording_id = recording->writer.header.recording_id,
		.labels = recording->writer.labels,
		.output = &recording->writer.input,
	};

	if (options->heap)
		recording->ledger = ledger_create(options->heap, &chosen.output);
	recording->model = process_model_create(&chosen);
}

struct error *recording_open(struct recording *recording, const struct record_options *options,
			     const struct targets *targets)
{
	AUTO_FREE char *subject = describe_subject(options, targets);
	size_t limit = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * QUEUE_LIMIT_A_CPU;

	*recording = (struct recording){
		.options = *options,
		.targets = *targets,
		.host = targets->host,
		.setup = { &recording->options, &recording->targets, targets->host,
			   queue_create(MAX(limit, QUEUE_LIMIT)) },
	};
	TRY(open_sources(recording));
	if (recording->driver.backend->needs_backend)
		TRY(reopen_with_backend(recording));
	writer_init(&recording->writer, &recording->options, recording->host,
		    recording->driver.backend->backend, subject);
	create_model(recording);
	return NULL;
}

void recording_deinit(struct recording *recording)
{
	gate_open();
	driver_close(&recording->driver);
	process_model_destroy(recording->model);
	ledger_destroy(recording->ledger);
	writer_deinit(&recording->writer);
	queue_destroy(recording->setup.queue);
}

static void read_clock(void *context, int32_t pid)
{
	const struct recording *recording = context;
	struct observed_process_clock clock;

	if (procfs_read_clock(recording->host, pid, &clock))
		procfs_push_clock(recording->host, pid, &clock, recording->setup.queue);
}

/* Skips a process that still runs, since it has used CPU time after the sources stopped. */
static void read_final_clock(void *context, int32_t pid)
{
	const struct recording *recording = context;

	if (!procfs_live_thread(recording->host, pid))
		read_clock(context, pid);
}

static void describe_again(struct process *process, struct queue *queue)
{
	struct host *host = process->host;
	SCOPED(id_list) tids = { 0 };

	process->described_at = host_now(host);
	procfs_observe_mappings(host, process->pid, process->described_at, queue);
	procfs_list_threads(host, process->pid, &tids);
	for (size_t i = 0; i < tids.count; i++)
		procfs_observe_thread(host, process->pid, tids.items[i], process->described_at,
				      queue);
}

/*
 * When sideband records have been lost, any fork, exec or mapping may have been missed. So each
 * process is described anew from /proc once it is sampled. That shows what it has mapped now, which
 * says nothing of an earlier sample. Returns whether this one comes after the description.
 */
static bool has_known_mappings(struct recording *recording, const struct observation *sample)
{
	struct task_table *tasks = process_model_tasks(recording->model);
	struct process *process = task_table_find_process(tasks, sample->pid);

	if (!process && !task_table_find(tasks, sample->tid))
		process = task_table_add(tasks, sample->pid, sample->tid, sample->time)->process;
	if (process && process->described_at < recording->sideband_lost_until)
		describe_again(process, recording->setup.queue);
	return process && sample->time > process->described_at;
}

static void apply(struct recording *recording, const struct observation *observation)
{
	const struct observed_sample *seen = &observation->sample;
	AUTO_FREE struct observation *lost = NULL;

	recording->has_observed = true;
	if (observation->type == OBSERVED_LOSS && observation->loss.kind == LOSS_OF_SIDEBAND)
		recording->sideband_lost_until =
			MAX(recording->sideband_lost_until, observation->loss.until);
	if (recording->sideband_lost_until && observation->type == OBSERVED_SAMPLE &&
	    seen->registers && observation->tid > 0 && !has_known_mappings(recording, observation))
		lost = observation_as_lost(observation);
	process_model_apply(recording->model, lost ? lost : observation);
	if (recording->ledger && observation->time <= recording->limit)
		ledger_observe(recording->ledger, observation);
}

/* Records what the queue holds and the back end lends, up to `horizon`. */
static void catch_up(struct recording *recording, int64_t horizon)
{
	const struct observation *lent;

	do {
		lent = driver_borrow(&recording->driver, horizon);
		for (struct observation *earlier;
		     (earlier = queue_pop(recording->setup.queue, lent ? lent->time : horizon));
		     free(earlier))
			apply(recording, earlier);
		if (lent)
			apply(recording, lent);
	} while (lent);
}

static struct error *flush(struct recording *recording)
{
	/* In wall mode, a target that does nothing has samples too. */
	bool is_idle = !recording->has_observed && !recording->rules.counts_waits;

	recording->has_observed = false;
	recording->next_flush = recording->now + (is_idle ? IDLE_FLUSH_INTERVAL : FLUSH_INTERVAL);
	process_model_advance(recording->model, recording->horizon);
	if (recording->rules.has_process_clocks)
		process_model_request_clocks(recording->model, read_clock, recording);
	return writer_flush(&recording->writer, MIN(recording->horizon, recording->limit));
}

/* Nothing after `limit` is recorded yet. */
static struct error *take_step(struct recording *recording, int64_t limit)
{
	recording->now = host_now(recording->host);

	int64_t horizon = driver_begin_step(&recording->driver, recording->now);

	recording->horizon = MAX(recording->horizon, MIN(horizon, limit));
	catch_up(recording, recording->horizon);
	if (recording->now >= recording->next_pass)
		recording->next_pass = process_model_read_user_tasks(
			recording->model, recording->horizon, recording->now);

	struct error *error = recording->now >= recording->next_flush ? flush(recording) : NULL;

	driver_end_step(&recording->driver);
	return error;
}

/* Takes a first step that counts no time, and records nothing after `limit`. */
static struct error *start_sources(struct recording *recording, int64_t limit)
{
	TRY(driver_start(&recording->driver, recording->model));

	/* The targets' files and runtimes are opened first, so that the first sample has them. */
	process_model_limit(recording->model, INT64_MAX, INT64_MAX);
	recording->next_flush = INT64_MAX;
	TRY(take_step(recording, limit));
	for (size_t i = 0; recording->rules.has_process_clocks && i < recording->targets.pids.count;
	     i++)
		read_clock(recording, recording->targets.pids.items[i]);
	return NULL;
}

static struct error *begin_stream(struct recording *recording)
{
	recording->boundary = deadline(recording->horizon, recording->options.rotation);
	process_model_begin_stream(recording->model);
	return writer_begin(&recording->writer, recording->horizon);
}

struct error *recording_start(struct recording *recording, struct rotation *rotation,
			      struct sink *sink)
{
	recording->rotation = rotation;
	recording->writer.destination = rotation ? &rotation->sink : sink;
	if (rotation)
		TRY(rotation_begin_file(rotation, 0));
	TRY(start_sources(recording, INT64_MAX));
	recording->start = recording->now = recording->horizon = host_now(recording->host);
	recording->limit = deadline(recording->start, recording->options.duration);
	recording->next_flush = recording->start + FLUSH_INTERVAL;
	process_model_limit(recording->model, recording->start, recording->limit);
	TRY(begin_stream(recording));
	if (recording->targets.held)
		process_model_release(recording->model, recording->start);
	return driver_start_readers(&recording->driver);
}

static bool await_step(struct recording *recording, const struct pollfd *others, size_t count)
{
	int64_t now = recording->now;
	int64_t due = MIN(MIN(recording->limit, recording->next_flush),
			  recording->boundary > now ? recording->boundary : now + BOUNDARY_WAIT);

	due = MIN(due, recording->next_pass);
	due = MIN(due, process_model_deadline(recording->model, now));
	return driver_wait(&recording->driver, due, others, count);
}

/* Replaces the samplers in the middle of a recording. The stream goes on, with a new model. */
static struct error *hand_over(struct recording *recording, int64_t limit)
{
	driver_stop(&recording->driver);
	TRY(take_step(recording, limit));
	/* If the command has ended meanwhile, so has the recording. */
	if (recording->targets.held &&
	    !procfs_live_thread(recording->host, recording->targets.pids.items[0]))
		return NULL;
	process_model_close(recording->model, recording->horizon);
	driver_close(&recording->driver);
	process_model_destroy(TAKE(recording->model));

	cli_notice("a %s has not loaded the sampler, so scripts are read from outside",
		   recording->options.language);
	recording->targets.held = false;
	TRY(reopen_with_backend(recording));
	create_model(recording);
	TRY(start_sources(recording, limit));
	recording->next_flush = recording->now + FLUSH_INTERVAL;
	process_model_limit(recording->model, host_now(recording->host), recording->limit);
	TRY(driver_start_readers(&recording->driver));
	gate_open();
	return NULL;
}

/* Records what has come, up to the next boundary between files. */
static struct error *record_step(struct recording *recording)
{
	int64_t limit = MIN(recording->boundary, recording->limit);

	tape_begin_step(recording->host->tape, "step");
	struct error *error = take_step(recording, limit);

	/* Not past a boundary: what has been observed since then would be lost. */
	if (!error && recording->driver.backend->needs_backend && recording->now < limit)
		error = hand_over(recording, limit);
	tape_end_step(recording->host->tape);
	return error;
}

/* Ends the file at the horizon, and begins the next there. The sources go on meanwhile. */
static struct error *rotate(struct recording *recording)
{
	if (!recording->lacks_space) {
		process_model_advance(recording->model, recording->horizon);
		process_model_charge_user_tasks(recording->model);
		if (recording->ledger)
			ledger_report(recording->ledger, recording->horizon, false);
		TRY(writer_end(&recording->writer, recording->horizon));
		TRY(rotation_complete_file(recording->rotation));
	}
	recording->lacks_space = false;
	TRY(rotation_begin_file(recording->rotation, recording->now - recording->horizon));
	return begin_stream(recording);
}

/* A continuous recording outlasts a full disk. The next file that can be written marks the gap. */
static struct error *outlast_full_disk(struct recording *recording, struct error *error)
{
	int64_t file_length = recording->options.rotation;

	if (!error || !file_length || (error->code != ENOSPC && error->code != EDQUOT))
		return error;
	if (clock_now() >= recording->next_complaint) {
		cli_notice("%s; samples count as " MARKER_LOST " until there is space",
			   error->message);
		recording->next_complaint = clock_now() + COMPLAINT_INTERVAL;
	}
	error_destroy(error);
	writer_abandon(&recording->writer);
	recording->boundary = deadline(recording->horizon, MIN(file_length, SECOND));
	recording->lacks_space = true;
	return NULL;
}

struct error *recording_step(struct recording *recording, const struct pollfd *others, size_t count)
{
	struct error *error = recording->horizon == recording->boundary ? rotate(recording) : NULL;

	if (!error) {
		await_step(recording, others, count);
		error = record_step(recording);
		recording->has_reached_duration = recording->now >= recording->limit;
	}
	return outlast_full_disk(recording, error);
}

bool recording_has_reached_limit(const struct recording *recording)
{
	return recording->has_reached_duration || writer_is_full(&recording->writer);
}

bool recording_is_over(const struct recording *recording)
{
	return recording_has_reached_limit(recording) || recording->driver.failure ||
	       recording->driver.backend->has_ended;
}

static struct recording_end exchange_end(struct tape *tape, struct recording_end end,
					 struct buffer *reason)
{
	buffer_add_text(reason, end.reason);
	end.pid = (int32_t)tape_exchange(tape, end.pid, reason, "end");
	end.reason = buffer_text(reason);
	end.status.kind = (enum exit_kind)TAPED(tape, end.status.kind, "kind of end");
	end.status.number = (uint8_t)TAPED(tape, end.status.number, "status at end");
	return end;
}

/* As of the horizon. A whole machine or a cgroup has no pids, and does not end. */
static bool has_live_target(const struct recording *recording)
{
	const struct id_list *pids = &recording->targets.pids;

	for (size_t i = 0; i < pids->count; i++) {
		const struct process *process = task_table_find_process(
			process_model_tasks(recording->model), pids->items[i]);

		if (process && process->live_tasks)
			return true;
	}
	return !pids->count;
}

/*
 * Takes a step, after ending a file at each boundary that a stall has left before the limit. None
 * begins after the targets' end, or --keep would remove their last moments for empty files.
 */
static struct error *take_closing_step(struct recording *recording)
{
	while (recording->boundary < recording->limit) {
		TRY(take_step(recording, recording->boundary));
		if (recording->horizon < recording->boundary)
			return NULL;
		if (writer_is_full(&recording->writer) || !has_live_target(recording))
			break;
		TRY(rotate(recording));
	}
	return take_step(recording, INT64_MAX);
}

static struct error *stop_sources(struct recording *recording)
{
	struct tape *tape = recording->host->tape;

	recording->next_flush = recording->next_pass = INT64_MAX;
	for (bool has_step = true; has_step;) {
		TRY(take_closing_step(recording));
		tape_end_step(tape);
		has_step = !driver_has_stopped(&recording->driver) &&
			   driver_wait(&recording->driver, INT64_MAX, NULL, 0);
		if (has_step)
			tape_begin_step(tape, "step");
	}
	catch_up(recording, host_now(recording->host));
	return NULL;
}

struct error *recording_finish(struct recording *recording, struct recording_end end)
{
	SCOPED(buffer) reason = { 0 };

	if (recording->lacks_space)
		TRY(rotate(recording));
	driver_stop(&recording->driver);
	tape_begin_step(recording->host->tape, "stop");
	end = exchange_end(recording->host->tape, end, &reason);

	int64_t now = host_now(recording->host);

	recording->has_reached_duration = now >= recording->limit;
	recording->limit = MIN(recording->limit, now);
	process_model_limit(recording->model, recording->start, recording->limit);
	TRY(stop_sources(recording));

	/* If a source has failed, what it saw is still written, but the stream stays partial. */
	AUTO(error) failure = TAKE(recording->driver.failure);

	if (recording->rules.has_process_clocks || recording->rules.is_polled)
		process_model_request_clocks(recording->model, read_final_clock, recording);
	catch_up(recording, host_now(recording->host));
	process_model_close(recording->model, recording->limit);
	if (recording->ledger)
		ledger_report(recording->ledger, recording->limit, true);
	if (failure) {
		end.reason = END_REASON_ERROR;
		end.detail = failure->message;
	}
	writer_tell_end(&recording->writer, end);
	if (failure)
		return error_first(TAKE(failure),
				   writer_flush(&recording->writer, recording->limit));
	TRY(writer_end(&recording->writer, recording->limit));
	return recording->rotation ? rotation_complete_file(recording->rotation) : NULL;
}

struct error *recording_replay(struct recording *recording)
{
	while (await_step(recording, NULL, 0))
		TRY(record_step(recording));
	return recording_finish(
		recording, (struct recording_end){ .pid = UNKNOWN_ID, .reason = END_REASON_EXIT });
}

void recording_summarize(const struct recording *recording)
{
	const struct driver *driver = &recording->driver;

	writer_summarize(&recording->writer, recording->rules.pools_waits);
	process_model_summarize(recording->model, cli_notice);
	for (size_t i = 0; i < driver->count; i++)
		driver->sources[i]->summarize(driver->sources[i], &recording->writer.totals);
}
