#include "prof-record/recording.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "host/live.h"
#include "prof-record/host/refresh.h"
#include "prof-record/output/writer.h"
#include "prof-record/sources/source_set.h"

/* Samples are unwound only this often, too: waking up with cold caches costs more than they do. */
#define FLUSH_INTERVAL (200 * MILLISECOND)

/* How often to look whether the sources have passed a boundary that the clock has. */
#define BOUNDARY_WAIT (20 * MILLISECOND)

/* A JVM's frames are named from its live memory, so its samples must not wait for long. */
#define RUNTIME_INTERVAL (20 * MILLISECOND)

enum { QUEUE_LIMIT_A_CPU = 2 << 20 };

struct recording {
	const struct record_options *options;
	const struct targets *targets;
	struct queue *queue;
	struct lane *lane; /* for what is read here, from /proc; it holds nothing back */
	struct source_set *sources;
	struct account_rules rules;
	struct refresher refresher;
	struct process_model *model;
	struct writer *writer;
	struct sink *sink;
	int64_t start;
	int64_t horizon;  /* up to when the queue has been emptied */
	int64_t boundary; /* of the stream that is being written; 0 once the sources have stopped */
	int64_t limit;	  /* of -d, until an earlier end is known */
	bool has_reached_duration;
	int64_t next_flush;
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
		return procfs_read_command(targets->pids.items[0]);
	for (char *const *word = options->command; *word; word++)
		buffer_printf(&text, "%s%s", text.size ? " " : "", *word);
	return buffer_take_text(&text);
}

struct error *recording_open(const struct record_options *options, const struct targets *targets,
			     struct recording **result)
{
	AUTO(recording) recording = memory_allocate(1, sizeof(*recording));
	AUTO_FREE char *subject = describe_subject(options, targets);
	size_t limit = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * QUEUE_LIMIT_A_CPU;

	recording->options = options;
	recording->targets = targets;
	TRY(queue_create(GREATER(limit, QUEUE_LIMIT), WAKE_WHEN_NEEDED, &recording->queue));
	TRY(source_set_open(options, targets, recording->queue, &recording->sources));
	recording->lane = queue_add_lane(recording->queue);
	lane_stand_aside(recording->lane);

	const struct observation_source *backend = source_set_backend(recording->sources);

	recording->rules = backend->rules;
	recording->rules.period = (int64_t)options->period;
	recording->rules.counts_waits = options->mode == RECORD_WALL;
	recording->writer = writer_create(options, backend->backend, subject);
	recording->model = process_model_create(&(struct process_model_options){
		.method = options->unwind,
		.language = options->language,
		.keeps_native = options->native,
		.recording_id = writer_recording_id(recording->writer),
		.held_pid = targets->held ? targets->pids.items[0] : 0,
		.rules = recording->rules,
		.host = live_host(),
		.output = writer_input(recording->writer),
	});
	*result = TAKE(recording);
	return NULL;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	source_set_destroy(recording->sources);
	process_model_destroy(recording->model);
	writer_destroy(recording->writer);
	refresher_deinit(&recording->refresher);
	queue_destroy(recording->queue);
	free(recording);
}

static void read_clock(void *context, int32_t pid)
{
	const struct recording *recording = context;
	struct observed_process_clock clock;

	if (procfs_read_clock(pid, &clock))
		procfs_push_clock(pid, &clock, recording->lane);
}

/* Once the sources have stopped, only the clock of a process that has ended agrees with them. */
static void read_final_clock(void *context, int32_t pid)
{
	if (!procfs_live_thread(pid))
		read_clock(context, pid);
}

struct error *recording_start(struct recording *recording, struct sink *sink)
{
	for (size_t i = 0;
	     recording->rules.has_process_clocks && i < recording->targets->pids.count; i++)
		read_clock(recording, recording->targets->pids.items[i]);

	recording->sink = sink;
	recording->start = recording->horizon = clock_now();
	recording->limit = deadline(recording->start, recording->options->duration);
	recording->next_flush = recording->start + FLUSH_INTERVAL;
	process_model_limit(recording->model, recording->start, recording->limit);
	TRY(source_set_start(recording->sources));
	return recording_begin_stream(recording);
}

static struct error *flush_if_due(struct recording *recording, int64_t horizon)
{
	int64_t now = clock_now();

	if (now < recording->next_flush)
		return NULL;
	recording->next_flush = now + FLUSH_INTERVAL;
	process_model_advance(recording->model, horizon);
	if (recording->rules.has_process_clocks && recording->boundary)
		process_model_request_clocks(recording->model, read_clock, recording);
	return writer_flush(recording->writer, LESSER(horizon, recording->limit));
}

/* Records what the queue holds up to `horizon`. */
static struct error *catch_up(struct recording *recording, int64_t horizon)
{
	for (;;) {
		AUTO_FREE struct observation *observation = queue_pop(recording->queue, horizon);

		if (!observation)
			return NULL;
		if (refresher_precedes(&recording->refresher, observation, recording->lane)) {
			for (struct observation *first;
			     (first = queue_pop(recording->queue, observation->time - 1));
			     free(first))
				process_model_apply(recording->model, first);
		}
		process_model_apply(recording->model, observation);
		writer_observe(recording->writer, observation);
		if (observation->type == OBSERVED_SAMPLE)
			TRY(flush_if_due(recording, observation->time));
	}
}

int recording_descriptor(const struct recording *recording)
{
	return queue_descriptor(recording->queue);
}

int recording_timeout(const struct recording *recording)
{
	int64_t now = clock_now();
	int64_t to_boundary = recording->boundary > now ? recording->boundary - now : BOUNDARY_WAIT;
	int64_t wait = LESSER(LESSER(recording->limit, recording->next_flush) - now, to_boundary);

	if (process_model_reads_live_memory(recording->model))
		wait = LESSER(wait, RUNTIME_INTERVAL);
	return wait > 0 ? (int)((wait + MILLISECOND - 1) / MILLISECOND) : 0;
}

struct error *recording_step(struct recording *recording)
{
	int64_t horizon = queue_horizon(recording->queue);
	int64_t now = clock_now();

	horizon = LESSER(LESSER(horizon, now), LESSER(recording->boundary, recording->limit));
	recording->horizon = GREATER(recording->horizon, horizon);
	TRY(catch_up(recording, horizon));
	return flush_if_due(recording, horizon);
}

bool recording_is_at_boundary(const struct recording *recording)
{
	return recording->horizon == recording->boundary;
}

struct error *recording_end_stream(struct recording *recording)
{
	process_model_advance(recording->model, recording->horizon);
	return writer_end(recording->writer, recording->horizon);
}

void recording_abandon_stream(struct recording *recording)
{
	writer_abandon(recording->writer);
	recording->boundary =
		deadline(recording->horizon, LESSER(recording->options->rotation, SECOND));
}

struct error *recording_begin_stream(struct recording *recording)
{
	recording->boundary = deadline(recording->horizon, recording->options->rotation);
	process_model_begin_stream(recording->model);
	return writer_begin(recording->writer, recording->sink, recording->horizon);
}

bool recording_has_reached_limit(const struct recording *recording)
{
	return (recording->boundary ? clock_now() >= recording->limit :
				      recording->has_reached_duration) ||
	       writer_is_full(recording->writer);
}

bool recording_is_over(const struct recording *recording)
{
	return recording_has_reached_limit(recording) || source_set_is_done(recording->sources);
}

struct error *recording_finish(struct recording *recording, struct recording_end end)
{
	int64_t now = clock_now();

	recording->has_reached_duration = now >= recording->limit;
	recording->limit = LESSER(recording->limit, now);
	recording->boundary = 0;
	process_model_limit(recording->model, recording->start, recording->limit);

	/* If a source has failed, what it saw is still written, but the stream stays partial. */
	AUTO(error) failure = source_set_stop(recording->sources);

	TRY(catch_up(recording, INT64_MAX));
	if (recording->rules.has_process_clocks || recording->rules.is_polled)
		process_model_request_clocks(recording->model, read_final_clock, recording);
	TRY(catch_up(recording, INT64_MAX));
	process_model_close(recording->model, recording->limit);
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
	source_set_summarize(recording->sources, writer_totals(recording->writer));
}
