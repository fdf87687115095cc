#include "prof-record/recording.h"

#include <stdlib.h>

#include "base/clock.h"
#include "prof-record/output/writer.h"
#include "prof-record/sources/source_set.h"

/* Samples are unwound only this often, too: waking up with cold caches costs more than they do. */
#define FLUSH_INTERVAL (200 * MILLISECOND)
/* How often to look whether the sources have passed a boundary that the clock has. */
#define BOUNDARY_WAIT (20 * MILLISECOND)

struct recording {
	const struct record_options *options;
	struct queue *queue;
	struct source_set *sources;
	struct transcript *transcript;
	struct sink *sink;
	int64_t horizon;  /* up to when the queue has been emptied */
	int64_t boundary; /* of the stream that is being written */
	int64_t limit;	  /* of -d */
	int64_t end;	  /* that, until an earlier end is known */
	int64_t next_flush;
};

static int64_t earlier(int64_t first, int64_t second)
{
	return first < second ? first : second;
}

/* A `length` of 0 stands for no limit. */
static int64_t deadline(int64_t start, int64_t length)
{
	return length && length < INT64_MAX - start ? start + length : INT64_MAX;
}

static void add_words(struct buffer *text, const char *const *words, size_t count)
{
	for (size_t i = 0; i < count && words[i]; i++)
		buffer_printf(text, "%s%s", text->size ? " " : "", words[i]);
}

/* The command line of what is recorded: of the first, if there are several. */
static void describe_subject(const struct record_options *options, const struct targets *targets,
			     struct buffer *text)
{
	SCOPED(buffer) line = { 0 };

	if (options->command) {
		add_words(text, (const char *const *)options->command, SIZE_MAX);
		return;
	}
	procfs_read(&line, "/proc/%d/cmdline", targets->pids.items[0]);
	for (struct cursor words = cursor_over(buffer_text(&line), line.size + 1);
	     cursor_left(&words);) {
		const char *word = cursor_string(&words);

		add_words(text, &word, *word ? 1 : 0);
	}
}

struct error *recording_open(const struct record_options *options, const struct targets *targets,
			     struct recording **result)
{
	AUTO(recording) recording = memory_allocate(1, sizeof(*recording));
	SCOPED(buffer) subject = { 0 };

	recording->options = options;
	describe_subject(options, targets, &subject);
	TRY(queue_create(&recording->queue));
	TRY(source_set_open(options, targets, recording->queue, &recording->sources));
	recording->transcript = transcript_create(options, source_set_backend(recording->sources),
						  buffer_text(&subject));
	*result = TAKE(recording);
	return NULL;
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	source_set_destroy(recording->sources);
	transcript_destroy(recording->transcript);
	queue_destroy(recording->queue);
	free(recording);
}

struct error *recording_start(struct recording *recording, struct sink *sink)
{
	int64_t now = clock_now();

	recording->sink = sink;
	recording->horizon = now;
	recording->end = recording->limit = deadline(now, recording->options->duration);
	recording->next_flush = now + FLUSH_INTERVAL;
	TRY(source_set_start(recording->sources));
	return recording_begin_stream(recording);
}

static struct error *flush_if_due(struct recording *recording, int64_t horizon)
{
	int64_t now = clock_now();

	if (now < recording->next_flush)
		return NULL;
	recording->next_flush = now + FLUSH_INTERVAL;
	return transcript_flush(recording->transcript, horizon);
}

/* Records what the queue holds up to `horizon`. */
static struct error *catch_up(struct recording *recording, int64_t horizon)
{
	for (;;) {
		AUTO_FREE struct observation *observation = queue_pop(recording->queue, horizon);

		if (!observation)
			return NULL;
		/* Sources settle their accounts as they stop, a moment after the end. */
		if (observation->type == OBSERVED_GAP)
			observation->time = earlier(observation->time, recording->end);
		if (observation->time > recording->end)
			continue;
		TRY(transcript_add(recording->transcript, observation));
		TRY(flush_if_due(recording, observation->time));
	}
}

int recording_descriptor(const struct recording *recording)
{
	return queue_descriptor(recording->queue);
}

int recording_patience(const struct recording *recording)
{
	int64_t now = clock_now();
	int64_t to_boundary = recording->boundary > now ? recording->boundary - now : BOUNDARY_WAIT;
	int64_t wait = earlier(earlier(recording->end, recording->next_flush) - now, to_boundary);

	return wait > 0 ? (int)((wait + MILLISECOND - 1) / MILLISECOND) : 0;
}

struct error *recording_step(struct recording *recording)
{
	int64_t horizon = earlier(queue_horizon(recording->queue), clock_now());

	recording->horizon = earlier(horizon, earlier(recording->boundary, recording->end));
	TRY(catch_up(recording, recording->horizon));
	return flush_if_due(recording, recording->horizon);
}

bool recording_is_at_boundary(const struct recording *recording)
{
	return recording->horizon == recording->boundary;
}

struct error *recording_end_stream(struct recording *recording)
{
	return transcript_end(recording->transcript, recording->horizon);
}

struct error *recording_begin_stream(struct recording *recording)
{
	recording->boundary = deadline(recording->horizon, recording->options->rotation);
	return transcript_begin(recording->transcript, recording->sink, recording->horizon);
}

bool recording_has_reached_limit(const struct recording *recording)
{
	return clock_now() >= recording->limit || transcript_is_full(recording->transcript);
}

bool recording_is_over(const struct recording *recording)
{
	return recording_has_reached_limit(recording) || source_set_is_done(recording->sources);
}

struct error *recording_finish(struct recording *recording)
{
	recording->end = earlier(recording->end, clock_now());

	/* If a source has failed, what it saw is still written, but the stream stays partial. */
	AUTO(error) failure = source_set_stop(recording->sources);
	TRY(catch_up(recording, INT64_MAX));
	if (failure)
		return error_first(TAKE(failure),
				   transcript_flush(recording->transcript, recording->end));
	return transcript_end(recording->transcript, recording->end);
}

const struct totals *recording_totals(const struct recording *recording)
{
	return transcript_totals(recording->transcript);
}

void recording_summarize(const struct recording *recording)
{
	transcript_summarize(recording->transcript);
	source_set_summarize(recording->sources);
}
