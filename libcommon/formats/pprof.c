/* The samples of a pprof profile. */
#include <inttypes.h>

#include "formats/pprof_header.h"
#include "formats/pprof_prune.h"
#include "formats/text.h"

struct pprof_reader {
	struct importer importer;
	struct pprof_index index;
	struct pprof_columns columns;
	struct pprof_pruner pruner;
	bool loaded;
	struct cursor unread;
	uint64_t carry; /* time that has not yet made a whole sample */
};

/* The repeated fields of one sample. */
struct sample_parts {
	uint64_t values[PPROF_MAX_SAMPLE_TYPES];
	size_t value_count;
	struct label labels[MAX_LABELS];
	size_t label_count;
};

static struct error *read_locations(struct pprof_reader *reader, struct cursor ids)
{
	while (cursor_left(&ids) > 0) {
		const struct frame *frame = NULL;

		TRY(pprof_frame(&reader->index, cursor_uleb(&ids), &frame));
		TRY(importer_add_frame(&reader->importer, frame));
	}
	return NULL;
}

static struct error *read_values(struct cursor values, struct sample_parts *parts)
{
	while (cursor_left(&values) > 0 && parts->value_count < PPROF_MAX_SAMPLE_TYPES)
		parts->values[parts->value_count++] = cursor_uleb(&values);
	return values.failed || cursor_left(&values) > 0 ?
		       pprof_damage("a sample's values are garbled") :
		       NULL;
}

/* These two return whether the label told of the thread or the sample, and is no user's. */
static bool take_number(struct importer *importer, const char *key, uint64_t number)
{
	if (!strcmp(key, PPROF_KEY_PID) && number <= INT32_MAX)
		importer->thread.pid = (int32_t)number;
	else if (!strcmp(key, PPROF_KEY_TID) && number <= INT32_MAX)
		importer->thread.tid = (int32_t)number;
	else if (!strcmp(key, PPROF_KEY_RECORDING))
		importer->thread.recording_id = number;
	else
		return false;
	return true;
}

static bool take_text(struct importer *importer, const char *key, const char *text)
{
	for (enum thread_state state = STATE_RUNNING; state <= STATE_BLOCKED; state++) {
		if (!strcmp(key, PPROF_KEY_STATE) && !strcmp(text, thread_state_name(state))) {
			importer->sample.state = state;
			return true;
		}
	}
	if (!strcmp(key, PPROF_KEY_COMM))
		importer->thread.comm = text;
	else if (!strcmp(key, PPROF_KEY_SYSCALL))
		importer->sample.syscall = text;
	else if (!strcmp(key, PPROF_KEY_STITCHED) && !strcmp(text, "true"))
		importer->sample.flags |= SAMPLE_STITCHED;
	else
		return false;
	return true;
}

static struct error *read_label(struct pprof_reader *reader, struct cursor message,
				struct sample_parts *parts)
{
	struct importer *importer = &reader->importer;
	uint64_t fields[PPROF_LABEL_UNIT + 1];
	struct label label = { 0 };

	if (!protobuf_read_numbers(message, fields, COUNT_OF(fields)))
		return pprof_damage("a label is garbled");
	TRY(pprof_string(&reader->index, fields[PPROF_LABEL_KEY], &label.key));
	TRY(pprof_string(&reader->index, fields[PPROF_LABEL_TEXT], &label.value));
	bool numeric = !label.value && (fields[PPROF_LABEL_NUMBER] || fields[PPROF_LABEL_UNIT]);
	if (!label.key ||
	    (numeric && take_number(importer, label.key, fields[PPROF_LABEL_NUMBER])) ||
	    (label.value && take_text(importer, label.key, label.value)))
		return NULL;
	if (numeric) {
		AUTO_FREE char *number =
			text_format("%" PRId64, (int64_t)fields[PPROF_LABEL_NUMBER]);

		label.value = catalog_text(&importer->catalog, number);
	}
	if (text_begins(text_over(label.key), PPROF_USER_PREFIX))
		label.key += strlen(PPROF_USER_PREFIX);
	if (parts->label_count == MAX_LABELS)
		return pprof_damage("a sample passes the limit on labels");
	parts->labels[parts->label_count++] = label;
	return NULL;
}

/* Where nothing tells the number of samples, as for memory, the weight stands for it. */
static struct error *weigh(struct pprof_reader *reader, const struct sample_parts *parts)
{
	const struct pprof_columns *columns = &reader->columns;
	const struct header *header = &reader->importer.header;
	struct sample *sample = &reader->importer.sample;

	if (parts->value_count != columns->count)
		return pprof_damage("a sample does not have one value for each sample type");
	uint64_t value = parts->values[columns->weight];
	sample->count = columns->samples < columns->count ? parts->values[columns->samples] : value;
	if (value > INT64_MAX || sample->count > INT64_MAX)
		return error_advise(
			error_create(
				"a sample has a negative value, as in a difference of profiles"),
			"Give the two profiles to prof-diff, or to prof-flame --diff.");
	if (__builtin_mul_overflow(value, columns->scale, &sample->weight) ||
	    sample->weight > INT64_MAX)
		return totals_overflow();
	if (columns->samples == columns->count && header_weighs_bytes(header))
		sample->count = sample->weight;
	if (columns->samples == columns->count && header->period && header_weighs_time(header)) {
		sample->count = (reader->carry + sample->weight) / header->period;
		reader->carry = (reader->carry + sample->weight) % header->period;
	}
	return NULL;
}

static struct error *parse_sample(struct pprof_reader *reader, struct cursor message)
{
	struct importer *importer = &reader->importer;
	struct sample_parts parts = { 0 };
	struct protobuf_field field;

	while (protobuf_next(&message, &field)) {
		if (field.number == PPROF_SAMPLE_LOCATION)
			TRY(read_locations(reader, field.bytes));
		else if (field.number == PPROF_SAMPLE_VALUE)
			TRY(read_values(field.bytes, &parts));
		else if (field.number == PPROF_SAMPLE_LABEL)
			TRY(read_label(reader, field.bytes, &parts));
	}
	if (message.failed)
		return pprof_damage("a sample is garbled");
	importer_reverse_frames(importer);
	pprof_prune(&reader->pruner, importer);
	importer->sample.labels =
		catalog_labels(&importer->catalog, parts.labels, parts.label_count);
	return weigh(reader, &parts);
}

static struct error *read_patterns(struct pprof_reader *reader)
{
	uint64_t fields[PPROF_KEEP_FRAMES + 1];
	const char *drop = NULL;
	const char *keep = NULL;

	protobuf_read_numbers(reader->index.profile, fields, COUNT_OF(fields));
	TRY(pprof_string(&reader->index, fields[PPROF_DROP_FRAMES], &drop));
	TRY(pprof_string(&reader->index, fields[PPROF_KEEP_FRAMES], &keep));
	pprof_pruner_init(&reader->pruner, &reader->importer, drop, keep);
	return NULL;
}

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct pprof_reader *reader = CONTAINER_OF(importer, struct pprof_reader, importer);
	struct protobuf_field field;

	if (!reader->loaded) {
		TRY(pprof_index_load(&reader->index));
		TRY(pprof_read_header(&reader->index, &reader->columns));
		TRY(read_patterns(reader));
		reader->unread = reader->index.profile;
		reader->loaded = true;
	}
	while (protobuf_next(&reader->unread, &field)) {
		if (field.number == PPROF_SAMPLE) {
			*found = true;
			return parse_sample(reader, field.bytes);
		}
	}
	return NULL;
}

static void deinit(struct importer *importer)
{
	struct pprof_reader *reader = CONTAINER_OF(importer, struct pprof_reader, importer);

	pprof_pruner_deinit(&reader->pruner);
	pprof_index_deinit(&reader->index);
}

struct reader *pprof_reader_create(const struct import_request *request)
{
	static const struct import_format format = { sizeof(struct pprof_reader), read_sample,
						     deinit };
	struct reader *base = importer_create(&format, request);
	struct pprof_reader *reader = CONTAINER_OF(base, struct pprof_reader, importer.reader);

	reader->index.importer = &reader->importer;
	return base;
}
