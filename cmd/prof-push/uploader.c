#include "uploader.h"

#include "base/cli.h"
#include "base/clock.h"
#include "base/hash.h"
#include "cluster.h"
#include "formats/input.h"
#include "rows.h"
#include "symbolize.h"

#define FIRST_DELAY (250 * MILLISECOND)
#define LONGEST_DELAY (60 * SECOND)
#define STORE_INFO_LIFETIME SECOND
/* Rows are sent once they take this many bytes or, as from a live pipe, have waited this long. */
#define BATCH_SIZE (4 << 20)
#define BATCH_TIME (10 * SECOND)

struct uploader uploader_init(struct clickhouse *client, const struct push_options *options)
{
	return (struct uploader){ client, options, .dictionary = EMPTY_STACK_DICTIONARY };
}

void uploader_deinit(struct uploader *uploader)
{
	table_deinit(&uploader->stores_seen);
	dictionary_deinit(&uploader->warned);
	stack_dictionary_deinit(&uploader->dictionary);
}

void uploader_back_off(struct uploader *uploader)
{
	int64_t delay = uploader->delay ? uploader->delay : FIRST_DELAY;
	/* At random from half of it, so that a fleet does not come back all at once. */
	int64_t pause =
		delay - (int64_t)(hash_number(0, (uint64_t)clock_now()) % (uint64_t)(delay / 2));

	nanosleep(&(struct timespec){ pause / SECOND, pause % SECOND }, NULL);
	uploader->delay = MIN(2 * delay, LONGEST_DELAY);
}

/* Whether to repeat a request that gave `error`. If so, destroys the error and waits first. */
static bool should_retry(struct uploader *uploader, struct error *error)
{
	if (!error || error->code != CLICKHOUSE_UNAVAILABLE || uploader->options->follow)
		return false;
	if (!uploader->first_failure_time)
		uploader->first_failure_time = clock_now();
	if (clock_now() - uploader->first_failure_time >= uploader->options->retry)
		return false;
	error_destroy(error);
	uploader_back_off(uploader);
	return true;
}

/* The dictionary may skip only the stacks that these very tables have been sent today. */
static struct error *read_store(struct uploader *uploader)
{
	struct store_info store;
	struct error *error;

	do {
		error = store_read_info(uploader->client, &store);
		if (!error && store.cluster[0])
			error = cluster_count_replicas(uploader->client);
	} while (should_retry(uploader, error));
	TRY(error);
	uploader->is_cluster = store.cluster[0];
	if (store.today != uploader->dictionary.today ||
	    !table_get_number(&uploader->stores_seen, store.created))
		stack_dictionary_deinit(&uploader->dictionary);
	uploader->dictionary.today = store.today;
	table_put_number(&uploader->stores_seen, store.created, 1);
	uploader->store_read_time = clock_now();
	return NULL;
}

struct error *uploader_prepare(struct uploader *uploader)
{
	if (uploader->store_read_time &&
	    clock_now() - uploader->store_read_time < STORE_INFO_LIFETIME)
		return NULL;
	return read_store(uploader);
}

typedef struct error *inserter(struct clickhouse *client, const struct row_list *rows);

/* Empties `rows` once they are stored. */
static struct error *insert(struct uploader *uploader, inserter *send, struct row_list *rows)
{
	struct error *error;

	do
		error = send(uploader->client, rows);
	while (should_retry(uploader, error));
	if (!error)
		row_list_truncate(rows, 0);
	return error;
}

static struct error *send_mark(struct uploader *uploader, const struct push_mark *mark,
			       bool is_finished)
{
	SCOPED(row_list) row = { .target = SAMPLES_TARGET };

	push_mark_write(mark, uploader->dictionary.today, is_finished, &row);
	return insert(uploader, clickhouse_insert, &row);
}

static struct error *send_samples(struct uploader *uploader, struct row_builder *builder)
{
	if (builder->finished.ends.count == 0)
		return NULL;
	TRY(send_mark(uploader, &builder->mark, false));
	TRY(insert(uploader, clickhouse_insert, &builder->finished));
	push_mark_end_batch(&builder->mark);
	return NULL;
}

/* Most inputs make one request to one shard, which cannot be stored in part. */
static struct error *send_last_samples(struct uploader *uploader, struct row_builder *builder)
{
	struct row_list *rows = &builder->finished;
	size_t count = rows->ends.count;

	if (!uploader->is_cluster || !builder->mark.has_several_shard_keys) {
		push_mark_write(&builder->mark, uploader->dictionary.today, true, rows);
		struct error *error = insert(uploader, clickhouse_insert_at_once, rows);

		if (!error || error->code != CLICKHOUSE_TOO_LARGE)
			return error;
		error_destroy(error);
		row_list_truncate(rows, count);
	}
	TRY(send_samples(uploader, builder));
	return send_mark(uploader, &builder->mark, true);
}

/* In this order, no row on the server ever refers to one that is not there yet. */
static struct error *send_rows(struct uploader *uploader, struct row_builder *builder, bool is_last)
{
	TRY(insert(uploader, clickhouse_insert, &uploader->dictionary.frame_rows));
	TRY(insert(uploader, clickhouse_insert, &uploader->dictionary.stack_rows));
	TRY(is_last ? send_last_samples(uploader, builder) : send_samples(uploader, builder));
	uploader->first_failure_time = uploader->delay = 0;
	return NULL;
}

static size_t unsent_size(const struct row_builder *builder)
{
	return builder->finished.bytes.size + builder->dictionary->stack_rows.bytes.size +
	       builder->dictionary->frame_rows.bytes.size;
}

static struct error *open_input(struct uploader *uploader, struct inputs *input,
				const struct stat *status, struct table *own_segments,
				struct reader **reader)
{
	bool symbolize = !uploader->options->no_symbolize;

	if (symbolize && input->count && S_ISREG(status->st_mode))
		TRY(input_needs_symbols(input, own_segments, &symbolize));
	if (symbolize)
		return symbolized_input_open(input, &uploader->warned, reader);
	*reader = input_open(input, NULL);
	return NULL;
}

static const char *input_name(const struct inputs *input)
{
	return input->count ? input->paths[0] : "standard input";
}

/* An error with an errno comes from this machine, as one from a failing disk does. */
static struct upload_result reading_failure(struct error *error)
{
	bool is_bad_input = error->code == 0 || error->code == ENODATA;

	return (struct upload_result){ is_bad_input ? UPLOAD_REFUSED : UPLOAD_FAILED,
				       .error = error };
}

static struct upload_result sending_failure(struct error *error, const struct inputs *input)
{
	return (struct upload_result){
		error->code == CLICKHOUSE_REJECTED ? UPLOAD_REFUSED : UPLOAD_FAILED,
		.error = error_wrap(error, "cannot push %s", input_name(input)),
	};
}

static struct upload_result transfer(struct uploader *uploader, struct row_builder *builder,
				     struct reader *reader, const struct inputs *input)
{
	int64_t sent_time = clock_now();
	struct event event;

	do {
		struct error *error = reader_next(reader, &event);

		if (!error && (error = row_builder_add(builder, &event)))
			error = error_wrap(error, "%s", input_name(input));
		if (error)
			return reading_failure(error);
		if (event.type == EVENT_DONE || unsent_size(builder) >= BATCH_SIZE ||
		    (event.type != EVENT_SAMPLE && clock_now() - sent_time >= BATCH_TIME)) {
			error = send_rows(uploader, builder, event.type == EVENT_DONE);
			/* A pipe may stay open for weeks, and rows need their own day's date. */
			if (!error && event.type != EVENT_DONE)
				error = uploader_prepare(uploader);
			if (error)
				return sending_failure(error, input);
			sent_time = clock_now();
		}
	} while (event.type != EVENT_DONE);
	return (struct upload_result){ builder->partial ? UPLOAD_PARTIAL : UPLOAD_WHOLE,
				       builder->totals.samples, NULL };
}

struct upload_result uploader_send(struct uploader *uploader, struct inputs *input,
				   const struct stat *status)
{
	bool is_file = S_ISREG(status->st_mode);
	SCOPED(table) own_segments = { 0 };
	SCOPED(row_builder) builder = {
		uploader->options,
		&uploader->dictionary,
		.default_origin =
			is_file ? status->st_mtim.tv_sec * SECOND + status->st_mtim.tv_nsec :
				  clock_read(CLOCK_REALTIME),
		.own_segments = &own_segments,
		.finished.target = SAMPLES_TARGET,
		.mark.is_pipe = !is_file,
	};
	AUTO(reader) reader = NULL;
	struct error *error = open_input(uploader, input, status, &own_segments, &reader);
	struct upload_result result =
		error ? reading_failure(error) : transfer(uploader, &builder, reader, input);

	if (result.error) {
		stack_dictionary_deinit(&uploader->dictionary);
		uploader->store_read_time = 0;
	} else if (builder.undated && !is_file) {
		cli_notice("%s has no date and is stored as of now; another push would count again",
			   input_name(input));
	}
	return result;
}
