#include "formats/pprof_header.h"

#include <assert.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "formats/text.h"
#include "stream/memory_events.h"

struct value_type {
	const char *name; /* never NULL */
	const char *unit; /* never NULL */
};

struct value_description {
	struct value_type types[PPROF_MAX_SAMPLE_TYPES];
	size_t type_count;
	struct value_type period_type;
	uint64_t numbers[PPROF_DEFAULT_SAMPLE_TYPE + 1];
};

/* A unit of a profile, as a multiple of one of ours. */
struct scaled_unit {
	const char *unit;
	uint64_t scale;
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

static struct scaled_unit convert_unit(const struct value_type *type)
{
	static const struct {
		const char *spellings;
		struct scaled_unit value;
	} units[] = {
		{ "ns nanosecond", { UNIT_NANOSECONDS, 1 } },
		{ "us μs microsecond", { UNIT_NANOSECONDS, MICROSECOND } },
		{ "ms millisecond", { UNIT_NANOSECONDS, MILLISECOND } },
		{ "s sec second", { UNIT_NANOSECONDS, SECOND } },
		{ "hr hour", { UNIT_NANOSECONDS, UINT64_C(3600) * SECOND } },
		{ "b byte", { UNIT_BYTES, 1 } },
		{ "kb kbyte kilobyte", { UNIT_BYTES, UINT64_C(1) << 10 } },
		{ "mb mbyte megabyte", { UNIT_BYTES, UINT64_C(1) << 20 } },
		{ "gb gbyte gigabyte", { UNIT_BYTES, UINT64_C(1) << 30 } },
		{ "tb tbyte terabyte", { UNIT_BYTES, UINT64_C(1) << 40 } },
	};

	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (is_spelling(type->unit, units[i].spellings))
			return units[i].value;
	return (struct scaled_unit){ strcmp(type->unit, "count") != 0 ? type->unit : type->name,
				     1 };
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

static struct error *describe(struct pprof_index *index, struct value_description *description)
{
	struct cursor message = index->profile;
	struct protobuf_field field;

	protobuf_read_numbers(message, description->numbers, COUNT_OF(description->numbers));
	while (protobuf_next(&message, &field)) {
		if (field.number == PPROF_SAMPLE_TYPE &&
		    description->type_count == PPROF_MAX_SAMPLE_TYPES)
			return pprof_damage("it passes the limit on sample types");
		if (field.number == PPROF_SAMPLE_TYPE)
			TRY(read_value_type(index, field.bytes,
					    &description->types[description->type_count++]));
		else if (field.number == PPROF_PERIOD_TYPE)
			TRY(read_value_type(index, field.bytes, &description->period_type));
		else if (field.number == PPROF_COMMENT)
			TRY(read_comments(index, field.bytes));
	}
	return description->type_count ? NULL : pprof_damage("it has no sample types");
}

/* Returns `type_count` if there is none of that name. */
static size_t find_type(const struct value_description *description, const char *name)
{
	size_t i = 0;

	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): counted types have names */
	while (i < description->type_count && !(name && !strcmp(description->types[i].name, name)))
		i++;
	return i;
}

static struct error *choose_type(struct pprof_index *index,
				 const struct value_description *description, size_t *chosen)
{
	const char *asked = index->importer->request.inputs->event;
	const char *usual = NULL;
	SCOPED(buffer) others = { 0 };

	TRY(pprof_string(index, description->numbers[PPROF_DEFAULT_SAMPLE_TYPE], &usual));
	*chosen = find_type(description, asked ? asked : usual);
	if (*chosen == description->type_count && !asked)
		--*chosen;
	for (size_t i = 0; i < description->type_count; i++)
		if (i != *chosen)
			buffer_printf(&others, "%s%s", others.size ? ", " : "",
				      description->types[i].name);
	if (*chosen == description->type_count)
		return error_advise(error_create("it has no sample type '%s'", asked),
				    "Give --event one of: %s", buffer_text(&others));
	if (others.size > 0 && !asked)
		importer_notice(index->importer,
				"taking the sample type %s; --event can choose: %s",
				description->types[*chosen].name, buffer_text(&others));
	return NULL;
}

static void set_measure(struct header *header, const struct value_description *description,
			const struct value_type *type)
{
	const struct value_type *period_type = &description->period_type;
	const struct scaled_unit period_unit = convert_unit(period_type);
	bool period_is_time = !strcmp(period_unit.unit, UNIT_NANOSECONDS);
	uint64_t period;

	if (__builtin_mul_overflow(description->numbers[PPROF_PERIOD], period_unit.scale,
				   &period) ||
	    period > MAX_TIME)
		period = 0;
	header->rate = period_is_time ? rate_of_period(period) : 0;
	header->unit = convert_unit(type).unit;
	if (!memory_event_of(header))
		header->event = strcmp(type->name, UNIT_SAMPLES) != 0 ? type->name : NULL;
	if (header_weighs_time(header) ? period_is_time : !strcmp(type->name, period_type->name))
		header->period = period;
	if (!strcmp(type->name, "cpu"))
		header->mode = MODE_CPU;
	else if (!strcmp(type->name, "wall"))
		header->mode = MODE_WALL;
}

static int64_t time_or_unknown(uint64_t value)
{
	return value <= MAX_TIME ? (int64_t)value : 0;
}

struct error *pprof_read_header(struct pprof_index *index, struct pprof_columns *columns)
{
	struct importer *importer = index->importer;
	struct value_description description = { .period_type = { "", "" } };

	TRY(describe(index, &description));
	TRY(choose_type(index, &description, &columns->weight));
	const struct value_type *type = &description.types[columns->weight];
	assert(type->name && type->unit);
	columns->count = description.type_count;
	columns->scale = convert_unit(type).scale;
	columns->samples = find_type(&description, UNIT_SAMPLES);
	if (columns->samples < columns->count &&
	    strcmp(description.types[columns->samples].unit, "count") != 0)
		columns->samples = columns->count;
	set_measure(&importer->header, &description, type);
	importer->header.backend = "pprof";
	importer->header.wall_origin = time_or_unknown(description.numbers[PPROF_TIME]);
	importer->header = catalog_header(&importer->header_texts, &importer->header);
	importer->duration = time_or_unknown(description.numbers[PPROF_DURATION]);
	return NULL;
}
