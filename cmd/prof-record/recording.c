#include "prof-record/recording.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "prof-record/driver.h"
#include "prof-record/host/refresh.h"
#include "prof-record/output/ledger.h"
#include "prof-record/output/writer.h"
#include "prof-record/sources/channel/invitation.h"
#include "stream/secrets.h"

/* Samples are unwound only this often, too: waking up with cold caches costs more than they do. */
#define FLUSH_INTERVAL (200 * MILLISECOND)
#define IDLE_FLUSH_INTERVAL (480 * MILLISECOND)

/* How often to look whether the sources have passed a boundary that the clock has. */
#define BOUNDARY_WAIT (20 * MILLISECOND)

enum { QUEUE_LIMIT_A_CPU = 2 << 20 };

struct recording {
	/* These two are copies, which change if samplers hand over to a back end. */
	struct record_options options;
	struct targets targets;
	struct host *host;
	struct queue *queue;
	struct source_set sources;
	struct driver *driver;
	struct account_rules rules;
	struct process_model *model;
	struct ledger *ledger; /* NULL but for the events of the heap */
	struct writer *writer;
	struct sink *sink;
	int64_t start;
	int64_t now;	  /* of the last step */
	int64_t horizon;  /* up to when the queue has been emptied */
	int64_t boundary; /* of the stream that is being written; 0 once the sources have stopped */
	int64_t limit;	  /* of -d, until an earlier end is known */
	bool has_reached_duration;
	int64_t next_flush;
	int64_t next_pass; /* over goroutines and asyncio tasks */
	bool has_observed; /* anything, since the last flush */
	int64_t sideband_lost_until;
};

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
	TRY(source_set_open(&recording->sources,
			    (struct source_setup){ &recording->options, &recording->targets,
						   recording->host, .queue = recording->queue }));
	recording->rules = recording->sources.sources[0]->rules;
	recording->rules.period = (int64_t)recording->options.period;
	recording->rules.counts_waits = recording->options.mode == RECORD_WALL;
	return NULL;
}

/* Replaces the samplers by a back end, which reads all scripts from outside. */
static struct error *reopen_with_backend(struct recording *recording)
{
	source_set_deinit(&recording->sources);
	queue_clear(recording->queue);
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
		.has_readers = recording->sources.sources[0]->reader_cpus.count,
		.regions_only = options->regions_only,
		.held_pid = recording->targets.held ? recording->targets.pids.items[0] : 0,
		.rules = recording->rules,
		.host = recording->host,
	};

	writer_connect(recording->writer, &chosen);
	if (options->heap)
		recording->ledger = ledger_create(options->heap, &chosen.output);
	recording->model = process_model_create(&chosen);
}

struct error *recording_open(const struct record_options *options, const struct targets *targets,
			     struct recording **result)
{
	AUTO(recording) recording = memory_allocate(1, sizeof(*recording));
	AUTO_FREE char *subject = describe_subject(options, targets);
	size_t limit = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * QUEUE_LIMIT_A_CPU;

	recording->options = *options;
	recording->targets = *targets;
	recording->host = targets->host;
	recording->queue = queue_create(MAX(limit, QUEUE_LIMIT));
	TRY(open_sources(recording));
	if (recording->sources.sources[0]->needs_backend)
		TRY(reopen_with_backend(recording));
	recording->writer = writer_create(&recording->options, recording->host,
					  recording->sources.sources[0]->backend, subject);
	create_model(recording);
	*result = TAKE(recording);
	return NULL;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	gate_open();
	driver_destroy(recording->driver);
	source_set_deinit(&recording->sources);
	process_model_destroy(recording->model);
	ledger_destroy(recording->ledger);
	writer_destroy(recording->writer);
	queue_destroy(recording->queue);
	free(recording);
}

static void read_clock(void *context, int32_t pid)
{
	const struct recording *recording = context;
	struct observed_process_clock clock;

	if (procfs_read_clock(recording->host, pid, &clock))
		procfs_push_clock(recording->host, pid, &clock, recording->queue);
}

/* Once the sources have stopped, only the clock of a process that has ended agrees with them. */
static void read_final_clock(void *context, int32_t pid)
{
	const struct recording *recording = context;

	if (!procfs_live_thread(recording->host, pid))
		read_clock(context, pid);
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
	    seen->registers && observation->tid > 0 &&
	    !refresh_is_done(process_model_tasks(recording->model), observation,
			     recording->sideband_lost_until, recording->queue))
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
		lent = driver_borrow(recording->driver, horizon);
		for (struct observation *earlier;
		     (earlier = queue_pop(recording->queue, lent ? lent->time : horizon));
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
	if (recording->rules.has_process_clocks && recording->boundary)
		process_model_request_clocks(recording->model, read_clock, recording);
	return writer_flush(recording->writer, MIN(recording->horizon, recording->limit));
}

/* Nothing after `limit` is recorded yet. */
static struct error *take_step(struct recording *recording, int64_t limit)
{
	recording->now = host_now(recording->host);

	int64_t horizon = driver_begin_step(recording->driver, recording->now);

	recording->horizon = MAX(recording->horizon, MIN(horizon, limit));
	catch_up(recording, recording->horizon);
	if (recording->now >= recording->next_pass)
		recording->next_pass = process_model_read_user_tasks(
			recording->model, recording->horizon, recording->now);

	struct error *error = recording->now >= recording->next_flush ? flush(recording) : NULL;

	driver_end_step(recording->driver);
	return error;
}

/* Takes a first step that counts no time, and records nothing after `limit`. */
static struct error *start_sources(struct recording *recording, int64_t limit)
{
	TRY(driver_create(&recording->sources, recording->model, &recording->driver));

	/* The targets' files and runtimes are opened first, so that the first sample has them. */
	process_model_limit(recording->model, INT64_MAX, INT64_MAX);
	recording->next_flush = INT64_MAX;
	TRY(take_step(recording, limit));
	for (size_t i = 0; recording->rules.has_process_clocks && i < recording->targets.pids.count;
	     i++)
		read_clock(recording, recording->targets.pids.items[i]);
	return NULL;
}

struct error *recording_start(struct recording *recording, struct sink *sink)
{
	TRY(start_sources(recording, INT64_MAX));
	recording->sink = sink;
	recording->start = recording->now = recording->horizon = host_now(recording->host);
	recording->limit = deadline(recording->start, recording->options.duration);
	recording->next_flush = recording->start + FLUSH_INTERVAL;
	process_model_limit(recording->model, recording->start, recording->limit);
	TRY(recording_begin_stream(recording));
	return driver_start_readers(recording->driver);
}

bool recording_wait(struct recording *recording, const int *descriptors, size_t count)
{
	int64_t now = recording->now;
	int64_t due = MIN(MIN(recording->limit, recording->next_flush),
			  recording->boundary > now ? recording->boundary : now + BOUNDARY_WAIT);

	due = MIN(due, recording->next_pass);
	due = MIN(due, process_model_deadline(recording->model, now));
	return driver_wait(recording->driver, due, descriptors, count);
}

/* The same in the middle of a recording. The stream goes on, with a new model behind it. */
static struct error *hand_over(struct recording *recording, int64_t limit)
{
	driver_stop(recording->driver);
	TRY(take_step(recording, limit));
	/* The source of the samplers has ended, and so does the recording if its command has. */
	if (recording->targets.held &&
	    !procfs_live_thread(recording->host, recording->targets.pids.items[0]))
		return NULL;
	process_model_close(recording->model, recording->horizon);
	driver_destroy(TAKE(recording->driver));
	process_model_destroy(TAKE(recording->model));

	cli_notice("a %s has not loaded the sampler, so scripts are read from outside",
		   recording->options.language);
	recording->targets.held = false;
	TRY(reopen_with_backend(recording));
	create_model(recording);
	TRY(start_sources(recording, limit));
	recording->next_flush = recording->now + FLUSH_INTERVAL;
	process_model_limit(recording->model, host_now(recording->host), recording->limit);
	TRY(driver_start_readers(recording->driver));
	gate_open();
	return NULL;
}

struct error *recording_step(struct recording *recording)
{
	int64_t limit = MIN(recording->boundary, recording->limit);

	tape_begin_step(recording->host->tape, "step");
	struct error *error = take_step(recording, limit);

	/* Between two files, what has been observed since the boundary would be lost. */
	if (!error && recording->sources.sources[0]->needs_backend && recording->now < limit)
		error = hand_over(recording, limit);
	tape_end_step(recording->host->tape);
	return error;
}

bool recording_is_at_boundary(const struct recording *recording)
{
	return recording->horizon == recording->boundary;
}

struct error *recording_end_stream(struct recording *recording)
{
	process_model_advance(recording->model, recording->horizon);
	process_model_charge_user_tasks(recording->model);
	if (recording->ledger)
		ledger_report(recording->ledger, recording->horizon, false);
	return writer_end(recording->writer, recording->horizon);
}

int64_t recording_lag(const struct recording *recording)
{
	return recording->now - recording->horizon;
}

void recording_abandon_stream(struct recording *recording)
{
	writer_abandon(recording->writer);
	recording->boundary =
		deadline(recording->horizon, MIN(recording->options.rotation, SECOND));
}

struct error *recording_begin_stream(struct recording *recording)
{
	recording->boundary = deadline(recording->horizon, recording->options.rotation);
	process_model_begin_stream(recording->model);
	return writer_begin(recording->writer, recording->sink, recording->horizon);
}

bool recording_has_reached_limit(const struct recording *recording)
{
	return (recording->boundary ? recording->now >= recording->limit :
				      recording->has_reached_duration) ||
	       writer_is_full(recording->writer);
}

bool recording_is_over(const struct recording *recording)
{
	return recording_has_reached_limit(recording) || driver_is_done(recording->driver);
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

static void stop_sources(struct recording *recording)
{
	struct tape *tape = recording->host->tape;

	recording->next_flush = recording->next_pass = INT64_MAX;
	for (bool has_step = true; has_step;) {
		error_destroy(take_step(recording, INT64_MAX)); /* only a flush can fail */
		tape_end_step(tape);
		has_step = !driver_has_stopped(recording->driver) &&
			   driver_wait(recording->driver, INT64_MAX, NULL, 0);
		if (has_step)
			tape_begin_step(tape, "step");
	}
	catch_up(recording, host_now(recording->host));
}

struct error *recording_finish(struct recording *recording, struct recording_end end)
{
	SCOPED(buffer) reason = { 0 };

	driver_stop(recording->driver);
	tape_begin_step(recording->host->tape, "stop");
	end = exchange_end(recording->host->tape, end, &reason);

	int64_t now = host_now(recording->host);

	recording->has_reached_duration = now >= recording->limit;
	recording->limit = MIN(recording->limit, now);
	recording->boundary = 0;
	process_model_limit(recording->model, recording->start, recording->limit);
	stop_sources(recording);

	/* If a source has failed, what it saw is still written, but the stream stays partial. */
	AUTO(error) failure = driver_take_failure(recording->driver);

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
	writer_tell_end(recording->writer, end);
	if (failure)
		return error_first(TAKE(failure),
				   writer_flush(recording->writer, recording->limit));
	return writer_end(recording->writer, recording->limit);
}

const struct totals *recording_totals(const struct recording *recording)
{
	return writer_totals(recording->writer);
}

void recording_summarize(const struct recording *recording)
{
	writer_summarize(recording->writer, recording->rules.pools_waits);
	process_model_summarize(recording->model, cli_notice);
	source_set_summarize(&recording->sources, writer_totals(recording->writer));
}
