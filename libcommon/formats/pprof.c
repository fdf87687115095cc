/* What a pprof profile measures, and its samples. */
#include <assert.h>
#include <inttypes.h>
#include <strings.h>

#include "formats/pprof_index.h"
#include "formats/pprof_prune.h"
#include "stream/memory_events.h"

enum { PPROF_MAX_SAMPLE_TYPES = 64 };

/* The texts are the catalog's, so they are used only before the first sample. */
struct value_type {
	const char *name;
	const char *unit;
	const char *own_unit; /* ours, of which `unit` is a multiple */
	uint64_t scale;
};

struct pprof_reader {
	struct importer importer;
	struct pprof_index index;
	struct pprof_pruner pruner;
	uint64_t numbers[PPROF_DEFAULT_SAMPLE_TYPE + 1]; /* the profile's numeric fields */
	struct value_type period_type;
	struct value_type types[PPROF_MAX_SAMPLE_TYPES]; /* each sample has a value for each */
	size_t type_count;
	size_t weight_type; /* which of them is taken */
	size_t count_type;  /* which is the number of samples; `type_count` if none is */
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

/* As in pprof, case does not matter, and a name of over one letter may be in the plural. */
static bool is_spelling(const char *unit, const char *spellings)
{
	size_t size = strlen(unit);
	size_t singular = size > 2 && (unit[size - 1] | ' ') == 's' ? size - 1 : size;

	for (struct cursor rest = text_over(spellings); !text_is_empty(rest);) {
		struct cursor word = text_take_word(&rest);

		if ((cursor_left(&word) == size || cursor_left(&word) == singular) &&
		    !strncasecmp(unit, (const char *)word.next, cursor_left(&word)))
			return true;
	}
	return false;
}

static void convert_unit(struct value_type *type)
{
	static const struct {
		const char *spellings;
		const char *unit;
		uint64_t scale;
	} units[] = {
		{ "ns nanosecond", UNIT_NANOSECONDS, 1 },
		{ "us μs microsecond", UNIT_NANOSECONDS, MICROSECOND },
		{ "ms millisecond", UNIT_NANOSECONDS, MILLISECOND },
		{ "s sec second", UNIT_NANOSECONDS, SECOND },
		{ "hr hour", UNIT_NANOSECONDS, UINT64_C(3600) * SECOND },
		{ "b byte", UNIT_BYTES, 1 },
		{ "kb kbyte kilobyte", UNIT_BYTES, UINT64_C(1) << 10 },
		{ "mb mbyte megabyte", UNIT_BYTES, UINT64_C(1) << 20 },
		{ "gb gbyte gigabyte", UNIT_BYTES, UINT64_C(1) << 30 },
		{ "tb tbyte terabyte", UNIT_BYTES, UINT64_C(1) << 40 },
	};

	type->own_unit = strcmp(type->unit, "count") != 0 ? type->unit : type->name;
	type->scale = 1;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (is_spelling(type->unit, units[i].spellings)) {
			type->own_unit = units[i].unit;
			type->scale = units[i].scale;
		}
	}
}

static struct error *read_value_type(struct pprof_index *index, struct cursor message,
				     struct value_type *type)
{
	uint64_t fields[PPROF_TYPE_UNIT + 1];

	if (!protobuf_read_numbers(message, fields, COUNT_OF(fields)))
		return pprof_damage("a sample type is garbled");
	TRY(pprof_string(index, fields[PPROF_TYPE_NAME], &type->name));
	TRY(pprof_string(index, fields[PPROF_TYPE_UNIT], &type->unit));
	type->name = type->name ? type->name : UNIT_SAMPLES;
	type->unit = type->unit ? type->unit : "count";
	convert_unit(type);
	return NULL;
}

static struct error *read_comments(struct pprof_index *index, struct cursor numbers)
{
	struct importer *importer = index->importer;

	while (!text_is_empty(numbers)) {
		const char *comment = NULL;

		TRY(pprof_string(index, cursor_uleb(&numbers), &comment));
		struct cursor text = text_over(comment);
		importer->partial |= text_is(text, MARKER_PARTIAL);
		if (text_take_prefix(&text, PPROF_COMMENT_COMMAND))
			importer->header.command = (const char *)text.next;
		else if (text_take_prefix(&text, PPROF_COMMENT_HOST))
			importer->header.host = (const char *)text.next;
		else if (text_take_prefix(&text, PPROF_COMMENT_EVENT))
			importer->header.event = (const char *)text.next;
	}
	return NULL;
}

static struct error *read_description(struct pprof_reader *reader)
{
	struct pprof_index *index = &reader->index;
	struct cursor message = index->profile;
	struct protobuf_field field;

	reader->period_type = (struct value_type){ "", "", "", 1 };
	protobuf_read_numbers(message, reader->numbers, COUNT_OF(reader->numbers));
	while (protobuf_next(&message, &field)) {
		if (field.number == PPROF_SAMPLE_TYPE &&
		    reader->type_count == PPROF_MAX_SAMPLE_TYPES)
			return pprof_damage("it passes the limit on sample types");
		if (field.number == PPROF_SAMPLE_TYPE)
			TRY(read_value_type(index, field.bytes,
					    &reader->types[reader->type_count++]));
		else if (field.number == PPROF_PERIOD_TYPE)
			TRY(read_value_type(index, field.bytes, &reader->period_type));
		else if (field.number == PPROF_COMMENT)
			TRY(read_comments(index, field.bytes));
	}
	return reader->type_count ? NULL : pprof_damage("it has no sample types");
}

/* Returns `type_count` if there is none of that name. */
static size_t find_type(const struct pprof_reader *reader, const char *name)
{
	size_t i = 0;

	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): counted types have names */
	while (i < reader->type_count && !(name && !strcmp(reader->types[i].name, name)))
		i++;
	return i;
}

static struct error *choose_types(struct pprof_reader *reader)
{
	const char *asked = reader->importer.inputs->event;
	const char *usual = NULL;
	SCOPED(buffer) others = { 0 };

	TRY(pprof_string(&reader->index, reader->numbers[PPROF_DEFAULT_SAMPLE_TYPE], &usual));
	size_t chosen = find_type(reader, asked ? asked : usual);
	if (chosen == reader->type_count && !asked)
		chosen--;
	for (size_t i = 0; i < reader->type_count; i++)
		if (i != chosen)
			buffer_printf(&others, "%s%s", others.size ? ", " : "",
				      reader->types[i].name);
	if (chosen == reader->type_count)
		return error_advise(error_create("it has no sample type '%s'", asked),
				    "Give --event one of: %s", buffer_text(&others));
	if (others.size > 0 && !asked)
		importer_notice(&reader->importer,
				"taking the sample type %s; --event can choose: %s",
				reader->types[chosen].name, buffer_text(&others));
	reader->weight_type = chosen;
	reader->count_type = find_type(reader, UNIT_SAMPLES);
	if (reader->count_type < reader->type_count &&
	    strcmp(reader->types[reader->count_type].unit, "count") != 0)
		reader->count_type = reader->type_count;
	return NULL;
}

static int64_t time_or_unknown(uint64_t value)
{
	return value <= MAX_TIME ? (int64_t)value : 0;
}

static void set_header(struct pprof_reader *reader)
{
	struct header *header = &reader->importer.header;
	const struct value_type *type = &reader->types[reader->weight_type];
	const struct value_type *period_type = &reader->period_type;
	bool period_is_time = !strcmp(period_type->own_unit, UNIT_NANOSECONDS);
	uint64_t period;

	assert(type->name);
	if (__builtin_mul_overflow(reader->numbers[PPROF_PERIOD], period_type->scale, &period) ||
	    period > MAX_TIME)
		period = 0;
	header->rate = period_is_time ? rate_of_period(period) : 0;
	header->unit = type->own_unit;
	if (!memory_event_of(header))
		header->event = strcmp(type->name, UNIT_SAMPLES) != 0 ? type->name : NULL;
	if (header_weighs_time(header) ? period_is_time : !strcmp(type->name, period_type->name))
		header->period = period;
	if (!strcmp(type->name, "cpu"))
		header->mode = MODE_CPU;
	else if (!strcmp(type->name, "wall"))
		header->mode = MODE_WALL;
	header->backend = "pprof";
	header->wall_origin = time_or_unknown(reader->numbers[PPROF_TIME]);
	*header = catalog_header(&reader->importer.header_texts, header);
	reader->importer.duration = time_or_unknown(reader->numbers[PPROF_DURATION]);
}

static struct error *begin(struct importer *importer)
{
	struct pprof_reader *reader = CONTAINER_OF(importer, struct pprof_reader, importer);
	const char *drop = NULL;
	const char *keep = NULL;

	TRY(pprof_index_load(&reader->index, importer));
	TRY(read_description(reader));
	TRY(choose_types(reader));
	set_header(reader);
	TRY(pprof_string(&reader->index, reader->numbers[PPROF_DROP_FRAMES], &drop));
	TRY(pprof_string(&reader->index, reader->numbers[PPROF_KEEP_FRAMES], &keep));
	pprof_pruner_init(&reader->pruner, importer, drop, keep);
	reader->unread = reader->index.profile;
	return NULL;
}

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
	if (text_has_prefix(label.key, PPROF_USER_PREFIX))
		label.key += strlen(PPROF_USER_PREFIX);
	if (parts->label_count == MAX_LABELS)
		return pprof_damage("a sample passes the limit on labels");
	parts->labels[parts->label_count++] = label;
	return NULL;
}

/* Where nothing tells the number of samples, as for memory, the weight stands for it. */
static struct error *weigh(struct pprof_reader *reader, const struct sample_parts *parts)
{
	const struct header *header = &reader->importer.header;
	struct sample *sample = &reader->importer.sample;
	bool has_count = reader->count_type < reader->type_count;

	if (parts->value_count != reader->type_count)
		return pprof_damage("a sample does not have one value for each sample type");
	uint64_t value = parts->values[reader->weight_type];
	sample->count = has_count ? parts->values[reader->count_type] : value;
	if (value > INT64_MAX || sample->count > INT64_MAX)
		return error_advise(
			error_create(
				"a sample has a negative value, as in a difference of profiles"),
			"Give the two profiles to prof-diff, or to prof-flame --diff.");
	if (__builtin_mul_overflow(value, reader->types[reader->weight_type].scale,
				   &sample->weight) ||
	    sample->weight > INT64_MAX)
		return totals_overflow();
	if (!has_count && header_weighs_bytes(header))
		sample->count = sample->weight;
	if (!has_count && header->period && header_weighs_time(header)) {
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

static struct error *read_sample(struct importer *importer, bool *found)
{
	struct pprof_reader *reader = CONTAINER_OF(importer, struct pprof_reader, importer);
	struct protobuf_field field;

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

const struct import_format pprof_format = { sizeof(struct pprof_reader), begin, read_sample,
					    deinit };
