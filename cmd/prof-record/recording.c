#include "prof-record/recording.h"

#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "prof-record/source_set.h"
#include "prof-record/transcript.h"

#define STEP_TIME (50 * MILLISECOND)
/* With a step's delay on top, that is still more than four times a second. */
#define FLUSH_INTERVAL (175 * MILLISECOND)

enum { MAX_AWAITED = 4 };

struct recording {
	const struct record_options *options;
	struct queue *queue;
	struct source_set *sources;
	struct transcript *transcript;
	int64_t end; /* as far as it is known */
	int64_t next_flush;
};

static int64_t earlier(int64_t first, int64_t second)
{
	return first < second ? first : second;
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
	int64_t duration = recording->options->duration;

	if (!duration || __builtin_add_overflow(now, duration, &recording->end))
		recording->end = INT64_MAX;
	recording->next_flush = now + FLUSH_INTERVAL;
	TRY(source_set_start(recording->sources));
	return transcript_begin(recording->transcript, sink, now);
}

static struct error *flush_if_due(struct recording *recording, int64_t now, int64_t horizon)
{
	if (now < recording->next_flush)
		return NULL;
	recording->next_flush = now + FLUSH_INTERVAL;
	return transcript_flush(recording->transcript, earlier(horizon, now));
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
		TRY(flush_if_due(recording, clock_now(), observation->time));
	}
}

static void await_work(const struct recording *recording, const int *descriptors, size_t count)
{
	struct pollfd awaited[1 + MAX_AWAITED] = { { queue_descriptor(recording->queue), POLLIN,
						     0 } };
	int64_t wait = earlier(recording->end - clock_now(), STEP_TIME);

	for (size_t i = 0; i < count; i++)
		awaited[1 + i] = (struct pollfd){ descriptors[i], POLLIN, 0 };
	if (wait > 0)
		ppoll(awaited, 1 + count, &(struct timespec){ .tv_nsec = wait }, NULL);
}

struct error *recording_step(struct recording *recording, const int *descriptors, size_t count)
{
	await_work(recording, descriptors, count);

	int64_t horizon = earlier(queue_horizon(recording->queue), recording->end);
	TRY(catch_up(recording, horizon));
	return flush_if_due(recording, clock_now(), horizon);
}

bool recording_is_over(const struct recording *recording)
{
	return clock_now() >= recording->end || transcript_is_full(recording->transcript) ||
	       source_set_is_done(recording->sources);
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
