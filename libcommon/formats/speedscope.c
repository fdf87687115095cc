/*
 * A file in speedscope's own format, as py-spy and rbspy write it: a list of frames, and a profile
 * for each thread. See https://www.speedscope.app/file-format-schema.json
 * Of an evented profile, each stretch between events is a sample.
 */
#include <inttypes.h>
#include <math.h>

#include "formats/json_frames.h"
#include "formats/json_profile.h"

enum { MAX_LISTED_PROFILES = 8, MAX_WEIGHTS_COMPARED = 1000 };

/* The parts of the reader's `codes` and `values` that belong to one profile. */
struct speedscope_profile {
	const char *name; /* or NULL */
	const char *unit; /* ours */
	double scale;	  /* from the file's unit to that */
	size_t first_code;
	size_t end_code;
	size_t first_value;
	size_t stack_count; /* a profile has either these or events */
	size_t event_count;
};

struct speedscope_reader {
	struct importer *importer;
	LIST_OF(struct speedscope_profile) profiles;
	LIST_OF(struct json_frame *) frame_list;
	struct json_frames frames;
	/*
	 * Varints. A sample is the index of each frame plus 1, root first, and then 0. An event is
	 * twice the index of its frame, plus 1 if it closes that.
	 */
	struct buffer codes;
	LIST_OF(double) values; /* the weight of each sample, or the time of each event */

	/* Members come in any order, so each is kept here until its object ends. */
	struct speedscope_profile draft;
	struct buffer profile_name;
	struct buffer unit;
	double line;
	double column;
	struct buffer event_type;
	double event_frame;
	double event_time;

	/* Of the profile whose samples are being yielded. */
	const struct speedscope_profile *profile;
	size_t next_profile;
	struct thread thread;
	struct cursor unread; /* codes */
	const double *value;
	size_t depth; /* of the frames that are open */
	double carry; /* what rounding has left out so far */
};

static size_t kept_size(const void *context)
{
	const struct speedscope_reader *reader = context;

	return reader->profiles.count * sizeof(struct speedscope_profile) + reader->codes.size +
	       reader->frame_list.count * sizeof(struct json_frame *) +
	       reader->values.count * sizeof(double) + json_frames_size(&reader->frames);
}

static struct error *take_frame(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_reader *reader = context;

	TRY(json_frames_add(&reader->frames, reader->line, reader->column,
			    PUSH(&reader->frame_list)));
	reader->line = reader->column = 0;
	return NULL;
}

static struct error *read_index(double number, uint32_t *index)
{
	return json_to_index(number, index) ?
		       NULL :
		       error_create("the index of a frame is missing, or is no whole number");
}

static struct error *take_stack_frame(void *context, const struct json_value *value)
{
	struct speedscope_reader *reader = context;
	uint32_t index = 0;

	TRY(read_index(value->number, &index));
	buffer_add_uleb(&reader->codes, (uint64_t)index + 1);
	return NULL;
}

static struct error *take_stack(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_reader *reader = context;

	buffer_add_uleb(&reader->codes, 0);
	reader->draft.stack_count++;
	return NULL;
}

static struct error *take_weight(void *context, const struct json_value *value)
{
	*PUSH(&((struct speedscope_reader *)context)->values) = value->number;
	return value->number < 0 ? error_create("a weight is negative") : NULL;
}

static struct error *take_event(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_reader *reader = context;
	const char *type = buffer_text(&reader->event_type);
	bool closes = !strcmp(type, "C");
	uint32_t index = 0;

	if (!closes && strcmp(type, "O") != 0)
		return error_create("the type of an event is neither \"O\" nor \"C\"");
	TRY(read_index(reader->event_frame, &index));
	buffer_add_uleb(&reader->codes, 2 * (uint64_t)index + closes);
	*PUSH(&reader->values) = reader->event_time;
	reader->draft.event_count++;
	reader->event_type.size = 0;
	reader->event_frame = -1;
	return NULL;
}

static struct error *set_unit(struct speedscope_profile *profile, const char *name)
{
	static const struct {
		const char *name;
		const char *unit;
		double scale;
	} units[] = {
		{ "none", UNIT_SAMPLES, 1 },
		{ "bytes", UNIT_BYTES, 1 },
		{ "nanoseconds", UNIT_NANOSECONDS, 1 },
		{ "microseconds", UNIT_NANOSECONDS, MICROSECOND },
		{ "milliseconds", UNIT_NANOSECONDS, MILLISECOND },
		{ "seconds", UNIT_NANOSECONDS, SECOND },
	};

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (!strcmp(*name ? name : "none", units[i].name)) {
			profile->unit = units[i].unit;
			profile->scale = units[i].scale;
			return NULL;
		}
	}
	return error_create("\"%.40s\" is none of speedscope's units", name);
}

static struct error *take_profile(void *context, const struct json_value *value UNUSED)
{
	struct speedscope_reader *reader = context;
	struct speedscope_profile *profile = &reader->draft;
	size_t weight_count = reader->values.count - profile->first_value - profile->event_count;

	profile->name = catalog_text(&reader->frames.catalog, buffer_text(&reader->profile_name));
	profile->end_code = reader->codes.size;
	TRY(set_unit(profile, buffer_text(&reader->unit)));
	if (profile->event_count && profile->stack_count)
		return error_create("a profile has both samples and events");
	if (weight_count != profile->stack_count)
		return error_create("a profile has %zu samples, but %zu weights",
				    profile->stack_count, weight_count);
	*PUSH(&reader->profiles) = *profile;
	*profile = (struct speedscope_profile){ .first_code = reader->codes.size,
						.first_value = reader->values.count };
	reader->profile_name.size = reader->unit.size = 0;
	return NULL;
}

#define FIELD(name) .offset = offsetof(struct speedscope_reader, name)

static const struct json_member frame_members[] = {
	{ "name", JSON_TEXT, FIELD(frames.name) },
	{ "file", JSON_TEXT, FIELD(frames.file) },
	{ "line", JSON_NUMBER, FIELD(line), .is_loose = true },
	{ "col", JSON_NUMBER, FIELD(column), .is_loose = true },
	{ 0 },
};

static const struct json_member frame_element = { NULL, JSON_OBJECT, .take = take_frame,
						  .members = frame_members };
static const struct json_member shared[] = { { "frames", JSON_ARRAY, .members = &frame_element },
					     { 0 } };

static const struct json_member event_members[] = {
	{ "type", JSON_TEXT, FIELD(event_type) },
	{ "frame", JSON_NUMBER, FIELD(event_frame) },
	{ "at", JSON_NUMBER, FIELD(event_time) },
	{ 0 },
};

static const struct json_member event = { NULL, JSON_OBJECT, .take = take_event,
					  .members = event_members };
static const struct json_member stack_frame = { .type = JSON_NUMBER, .take = take_stack_frame };
static const struct json_member stack = { NULL, JSON_ARRAY, .take = take_stack,
					  .members = &stack_frame };
static const struct json_member weight = { .type = JSON_NUMBER, .take = take_weight };
static const struct json_member profile_members[] = {
	{ "name", JSON_TEXT, FIELD(profile_name) },   { "unit", JSON_TEXT, FIELD(unit) },
	{ "samples", JSON_ARRAY, .members = &stack }, { "weights", JSON_ARRAY, .members = &weight },
	{ "events", JSON_ARRAY, .members = &event },  { 0 },
};

static const struct json_member profile_element = { NULL, JSON_OBJECT, .take = take_profile,
						    .members = profile_members };
static const struct json_member root[] = {
	{ "shared", JSON_OBJECT, .members = shared, .is_loose = true },
	{ "profiles", JSON_ARRAY, .members = &profile_element, .is_loose = true },
	{ 0 },
};

struct speedscope_reader *speedscope_create(struct importer *importer, struct json_schema *schema)
{
	struct speedscope_reader *reader = memory_allocate(1, sizeof(*reader));

	reader->importer = importer;
	reader->event_frame = -1;
	*schema = (struct json_schema){ root, NULL, reader, kept_size };
	return reader;
}

void speedscope_destroy(struct speedscope_reader *reader)
{
	free(reader->profiles.items);
	free(reader->frame_list.items);
	json_frames_deinit(&reader->frames);
	buffer_deinit(&reader->codes);
	free(reader->values.items);
	buffer_deinit(&reader->profile_name);
	buffer_deinit(&reader->unit);
	buffer_deinit(&reader->event_type);
	free(reader);
}

/* Unless one is asked for by name, all are taken that measure what the first does. */
static bool is_taken(const struct importer *importer, const struct speedscope_profile *profile)
{
	const char *asked = importer->inputs->event;

	return (!asked || (profile->name && !strcmp(profile->name, asked))) &&
	       (!importer->header.backend || !strcmp(profile->unit, importer->header.unit));
}

static int compare_numbers(const void *first, const void *second)
{
	const double *left = first;
	const double *right = second;

	return COMPARE(*left, *right);
}

/*
 * The format has no counts, and some writers join equal samples into one. So the period is the
 * 10th percentile of the weights. The minimum could come from a late timer that is catching up.
 */
static uint64_t estimate_period(const struct speedscope_reader *reader,
				const struct speedscope_profile *profile)
{
	double weights[MAX_WEIGHTS_COMPARED];
	size_t count = 0;

	for (size_t i = 0; i < profile->stack_count && count < COUNT_OF(weights); i++) {
		weights[count] = reader->values.items[profile->first_value + i] * profile->scale;
		count += weights[count] >= 1 && weights[count] < (double)MAX_TIME;
	}
	SORT(weights, count, compare_numbers);
	return count ? (uint64_t)llround(weights[count / 10]) : 0;
}

static void set_measure(struct header *header, const struct speedscope_reader *reader,
			const struct speedscope_profile *profile)
{
	bool is_time = !strcmp(profile->unit, UNIT_NANOSECONDS);

	if (!header->backend)
		header->timed = is_time;
	header->backend = "speedscope";
	header->unit = profile->unit;
	header->timed &= profile->event_count > 0;
	if (!header->period)
		header->period = is_time ? estimate_period(reader, profile) : 1;
	header->rate = is_time ? rate_of_period(header->period) : 0;
}

struct error *speedscope_begin(struct speedscope_reader *reader, bool *has_profiles)
{
	struct importer *importer = reader->importer;
	const char *asked = importer->inputs->event;
	SCOPED(buffer) others = { 0 };
	size_t other_count = 0;

	*has_profiles = reader->profiles.count > 0;
	for (size_t i = 0; i < reader->profiles.count; i++) {
		const struct speedscope_profile *profile = &reader->profiles.items[i];

		if (profile->first_code == profile->end_code)
			continue;
		if (is_taken(importer, profile))
			set_measure(&importer->header, reader, profile);
		else if (other_count++ < MAX_LISTED_PROFILES)
			buffer_printf(&others, "%s%s", others.size ? ", " : "",
				      profile->name ? profile->name : "one without a name");
	}
	if (other_count && !importer->header.backend)
		return error_advise(error_create("it has no profile '%s' with samples", asked),
				    "Give --event one of: %s", buffer_text(&others));
	if (other_count && !asked)
		importer_notice(importer, "taking the profiles in %s; --event can choose: %s",
				importer->header.unit, buffer_text(&others));
	return NULL;
}

/* Takes "WORD 12 ". An id that does not fit, such as the address of a pthread, is unknown. */
static bool take_id(struct cursor *name, const char *word, int32_t *id)
{
	uint64_t number;

	if (!text_take_prefix(name, word))
		return false;
	if (text_to_decimal(text_take_word(name), &number) && number <= INT32_MAX)
		*id = (int32_t)number;
	return true;
}

/* py-spy calls a profile 'Thread 7 "worker"', after 'Process 5 ' if there are several processes. */
static struct thread describe_thread(struct speedscope_reader *reader, const char *whole_name)
{
	struct thread thread = { .pid = UNKNOWN_ID, .tid = UNKNOWN_ID };
	struct cursor name = text_over(whole_name);

	take_id(&name, "Process ", &thread.pid);
	if (take_id(&name, "Thread ", &thread.tid) && text_take_prefix(&name, "\"") &&
	    text_take_suffix(&name, "\"")) {
		thread.comm = catalog_text_from(&reader->frames.catalog, (const char *)name.next,
						cursor_left(&name));
	} else {
		thread.comm = reader->profiles.count > 1 ? whole_name : NULL;
		thread.pid = thread.tid = UNKNOWN_ID;
	}
	if (thread.tid == UNKNOWN_ID) /* then this keeps threads of one name apart */
		thread.recording_id = reader->next_profile;
	return thread;
}

static void begin_profile(struct speedscope_reader *reader,
			  const struct speedscope_profile *profile)
{
	if (profile->first_code == profile->end_code || !is_taken(reader->importer, profile))
		return;
	reader->profile = profile;
	reader->thread = describe_thread(reader, profile->name);
	reader->unread = cursor_over(reader->codes.bytes + profile->first_code,
				     profile->end_code - profile->first_code);
	reader->value = reader->values.items + profile->first_value;
	reader->depth = 0;
}

static struct error *find_frame(struct speedscope_reader *reader, uint64_t index,
				const struct frame **frame)
{
	if (index >= reader->frame_list.count)
		return json_damage(
			error_create("it refers to a frame %" PRIu64 " that it lacks", index));
	*frame = json_frames_get(&reader->frames, reader->frame_list.items[index]);
	return NULL;
}

/* Where nothing tells the number of samples, the weight stands for it. */
static struct error *weigh(struct speedscope_reader *reader, double value)
{
	struct sample *sample = &reader->importer->sample;
	uint64_t period = reader->importer->header.period;
	double exact = value * reader->profile->scale + reader->carry;

	if (exact >= (double)MAX_TIME)
		return totals_overflow();
	sample->weight = (uint64_t)(exact + 0.5);
	reader->carry = exact - (double)sample->weight;
	sample->count =
		period > 1 ? MAX((sample->weight + period / 2) / period, 1) : sample->weight;
	return NULL;
}

static struct error *read_stack(struct speedscope_reader *reader)
{
	for (uint64_t code; (code = cursor_uleb(&reader->unread));) {
		const struct frame *frame = NULL;

		TRY(find_frame(reader, code - 1, &frame));
		TRY(importer_add_frame(reader->importer, frame));
	}
	return weigh(reader, *reader->value++);
}

static struct error *read_event(struct speedscope_reader *reader, bool *found)
{
	struct importer *importer = reader->importer;
	struct sample *sample = &importer->sample;
	uint64_t code = cursor_uleb(&reader->unread);
	double start = *reader->value++;
	double end = cursor_left(&reader->unread) ? *reader->value : start;
	const struct frame *frame = NULL;

	sample->depth = reader->depth;
	TRY(find_frame(reader, code / 2, &frame));
	if (code % 2 == 0)
		TRY(importer_add_frame(importer, frame));
	else if (!sample->depth || importer->frames[--sample->depth] != frame)
		return json_damage(error_create(
			"an event at %g closes a frame that is not the latest open", start));
	reader->depth = sample->depth;
	if (end < start)
		return json_damage(error_create("an event at %g follows one at %g", end, start));
	if (fabs(end * reader->profile->scale) >= (double)MAX_TIME)
		return json_damage(error_create("a time is too large"));
	*found = sample->depth && end > start;
	if (!*found) {
		sample->depth = 0;
		return NULL;
	}
	sample->time = importer->header.timed ? llround(end * reader->profile->scale) : 0;
	return weigh(reader, end - start);
}

struct error *speedscope_read_sample(struct speedscope_reader *reader, bool *found)
{
	while (!*found) {
		for (; !cursor_left(&reader->unread); reader->next_profile++) {
			if (reader->next_profile == reader->profiles.count)
				return NULL;
			begin_profile(reader, &reader->profiles.items[reader->next_profile]);
		}
		*found = reader->profile->stack_count > 0;
		TRY(*found ? read_stack(reader) : read_event(reader, found));
	}
	reader->importer->thread = reader->thread;
	return NULL;
}
