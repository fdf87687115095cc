#include "import.h"

#include <stdlib.h>

#include "observer.h"
#include "stream_output.h"

/* Records wait to be put in order until perf says that it is safe, or until they take this much. */
enum { MAX_WAITING_SIZE = 256 << 20 };

struct perf_import {
	struct description description;
	struct perf_data *data;
	struct event_choice choice;
	struct saved_host saved;
	struct observer observer;
	struct queue *queue;
	struct deferred_chains deferred;
	struct observation *next; /* has left the queue, and waits for its deferred frames */
	struct process_model *model;
	struct stream_output output;

	bool has_kernel_records;
	uint64_t rounds;
	int64_t safe_time; /* the latest of the round before: all up to there has been read */
};

static void perf_import_destroy(struct perf_import *importer)
{
	stream_output_deinit(&importer->output);
	process_model_destroy(importer->model);
	free(importer->next);
	deferred_chains_deinit(&importer->deferred);
	queue_destroy(importer->queue);
	observer_deinit(&importer->observer);
	saved_host_deinit(&importer->saved);
	event_choice_deinit(&importer->choice);
	perf_data_destroy(importer->data);
	description_deinit(&importer->description);
	free(importer);
}
DEFINE_AUTO(perf_import);

static struct error *prepare(struct perf_import *importer, const struct import_options *options,
			     struct sink *sink)
{
	struct description *description = &importer->description;

	TRY(perf_data_open(options->path, description, &importer->data));
	importer->choice = (struct event_choice){ description, .wanted = options->event };
	TRY(event_choice_make(&importer->choice, importer->data));
	importer->saved = (struct saved_host){ .description = description,
					       .sysroot = options->sysroot,
					       .folder = perf_data_folder(importer->data),
					       .recorded_until = perf_data_time(importer->data) };
	TRY(saved_host_init(&importer->saved));
	importer->queue = queue_create((size_t)2 * MAX_WAITING_SIZE);
	observer_init(&importer->observer, &importer->choice, &importer->saved, &importer->deferred,
		      importer->queue);
	stream_output_init(&importer->output, description, importer->choice.event,
			   importer->saved.host.arch, sink);
	importer->output.masker.keep = options->keep_secrets;
	importer->model = process_model_create(
		&(struct process_model_options){ .recording_id = importer->output.recording_id,
						 .host = &importer->saved.host,
						 .output = &importer->output.output });
	return NULL;
}

/* Returns false if none is ready, up to `horizon`. With INT64_MAX nothing is waited for. */
static bool apply_next(struct perf_import *importer, int64_t horizon)
{
	if (!importer->next)
		importer->next = queue_pop(importer->queue, horizon);
	if (!importer->next || (!deferred_chains_complete(&importer->deferred, &importer->next) &&
				horizon < INT64_MAX))
		return false;
	process_model_apply(importer->model, importer->next);
	free(TAKE(importer->next));
	return true;
}

/* perf has been round all the rings, so no later record is older than the round before. */
static void finish_round(struct perf_import *importer)
{
	while (apply_next(importer, importer->safe_time))
		continue;
	importer->safe_time = importer->observer.latest;

	/* The first samples of a file go out early too, so that a symbolizer can start. */
	importer->rounds++;
	if (!perf_data_time(importer->data) || __builtin_popcountll(importer->rounds) == 1)
		stream_output_flush(&importer->output);
}

static struct error *take_record(struct perf_import *importer, struct cursor record)
{
	uint32_t type = record_type(record);

	if (type == RECORD_ATTRIBUTES) /* those at the start were read in choosing the event */
		return importer->has_kernel_records ?
			       error_create("another recording begins within it") :
			       NULL;
	if (type == RECORD_FINISHED_ROUND)
		finish_round(importer);
	if (type >= RECORD_FIRST_OF_PERF)
		return description_add_record(&importer->description, record);
	importer->has_kernel_records = true;
	TRY(observer_take(&importer->observer, record));
	while (queue_fullness(importer->observer.queue) > 50)
		apply_next(importer, INT64_MAX);
	return NULL;
}

static struct error *take_records(struct perf_import *importer)
{
	for (struct cursor record; !importer->output.error;) {
		TRY(perf_data_next(importer->data, &record));
		if (!cursor_left(&record))
			break;
		TRY(take_record(importer, record));
	}
	return NULL;
}

struct error *import_perf_data(const struct import_options *options, struct sink *sink,
			       struct error **partial)
{
	const char *name = strcmp(options->path, "-") ? options->path : "standard input";
	AUTO(perf_import) importer = memory_allocate(1, sizeof(*importer));

	TRY(error_wrap(prepare(importer, options, sink), "%s", name));
	AUTO(error) damage = error_wrap(take_records(importer), "%s", name);

	observer_finish(&importer->observer);
	while (apply_next(importer, INT64_MAX))
		continue;
	if (!damage)
		TRY(error_wrap(event_choice_check(&importer->choice), "%s", name));
	stream_output_end(&importer->output, damage != NULL);
	event_choice_summarize(&importer->choice, options->notice);
	process_model_summarize(importer->model, options->notice);
	*partial = TAKE(damage);
	return TAKE(importer->output.error);
}
