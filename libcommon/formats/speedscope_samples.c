#include "formats/speedscope_samples.h"

#include <inttypes.h>
#include <math.h>

#include "formats/text.h"

enum { MAX_LISTED_PROFILES = 8, MAX_WEIGHTS_COMPARED = 1000 };

void speedscope_samples_deinit(struct speedscope_samples *reader)
{
	speedscope_file_deinit(&reader->file);
}

/* Unless one is asked for by name, all are taken that measure what the first does. */
static bool is_taken(const struct importer *importer, const struct speedscope_profile *profile)
{
	const char *asked = importer->request.inputs->event;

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
 * The format has no counts, and some writers join equal samples into one. So a weight near the
 * least is taken for that of one sample. The very least may be a timer's, catching up.
 */
static uint64_t estimate_period(const struct speedscope_file *file,
				const struct speedscope_profile *profile)
{
	double weights[MAX_WEIGHTS_COMPARED];
	size_t count = 0;

	for (size_t i = 0; i < profile->stack_count && count < COUNT_OF(weights); i++) {
		weights[count] = file->values.items[profile->first_value + i] * profile->scale;
		count += weights[count] >= 1 && weights[count] < (double)MAX_TIME;
	}
	SORT(weights, count, compare_numbers);
	return count ? (uint64_t)llround(weights[count / 10]) : 0;
}

static void set_measure(struct header *header, const struct speedscope_file *file,
			const struct speedscope_profile *profile)
{
	bool is_time = !strcmp(profile->unit, UNIT_NANOSECONDS);

	if (!header->backend)
		header->timed = is_time;
	header->backend = "speedscope";
	header->unit = profile->unit;
	header->timed &= profile->is_evented;
	if (!header->period)
		header->period = is_time ? estimate_period(file, profile) : 1;
	header->rate = is_time ? rate_of_period(header->period) : 0;
}

struct error *speedscope_samples_begin(struct speedscope_samples *reader, struct importer *importer)
{
	const struct speedscope_file *file = &reader->file;
	const char *asked = importer->request.inputs->event;
	SCOPED(buffer) others = { 0 };
	size_t other_count = 0;

	for (size_t i = 0; i < file->profiles.count; i++) {
		const struct speedscope_profile *profile = &file->profiles.items[i];

		if (!profile->value_count)
			continue;
		if (is_taken(importer, profile))
			set_measure(&importer->header, file, profile);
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
static struct thread describe_thread(struct speedscope_samples *reader)
{
	struct thread thread = { .pid = UNKNOWN_ID, .tid = UNKNOWN_ID };
	struct cursor name = text_over(reader->profile->name);

	take_id(&name, "Process ", &thread.pid);
	if (take_id(&name, "Thread ", &thread.tid) && text_take_prefix(&name, "\"") &&
	    text_take_suffix(&name, "\""))
		thread.comm = catalog_text_from(&reader->file.frames.catalog,
						(const char *)name.next, cursor_left(&name));
	else
		thread = (struct thread){ .comm = reader->file.profiles.count > 1 ?
							  reader->profile->name :
							  NULL,
					  .pid = UNKNOWN_ID,
					  .tid = UNKNOWN_ID };
	if (thread.tid == UNKNOWN_ID) /* then this keeps threads of one name apart */
		thread.recording_id = reader->next_profile;
	return thread;
}

static void begin_profile(struct speedscope_samples *reader)
{
	const struct speedscope_profile *profile = reader->profile;

	reader->thread = describe_thread(reader);
	reader->codes = cursor_over(reader->file.codes.bytes + profile->first_code,
				    profile->end_code - profile->first_code);
	reader->values = reader->file.values.items + profile->first_value;
	reader->depth = 0;
	reader->next_profile++;
}

static struct error *find_frame(struct speedscope_file *file, uint64_t index,
				const struct frame **frame)
{
	if (index >= file->frame_list.count)
		return json_damage(
			error_create("it refers to a frame %" PRIu64 " that it lacks", index));
	*frame = json_frames_get(&file->frames, file->frame_list.items[index]);
	return NULL;
}

/* Where nothing tells the number of samples, the weight stands for it. */
static struct error *weigh(struct speedscope_samples *reader, struct importer *importer,
			   double value)
{
	struct sample *sample = &importer->sample;
	uint64_t period = importer->header.period;
	double exact = value * reader->profile->scale + reader->carry;

	if (exact >= (double)MAX_TIME)
		return totals_overflow();
	sample->weight = (uint64_t)(exact + 0.5);
	reader->carry = exact - (double)sample->weight;
	sample->count =
		period > 1 ? MAX((sample->weight + period / 2) / period, 1) : sample->weight;
	return NULL;
}

static struct error *read_stack(struct speedscope_samples *reader, struct importer *importer,
				bool *found)
{
	for (uint64_t code; (code = cursor_uleb(&reader->codes));) {
		const struct frame *frame = NULL;

		TRY(find_frame(&reader->file, code - 1, &frame));
		TRY(importer_add_frame(importer, frame));
	}
	*found = true;
	return weigh(reader, importer, *reader->values++);
}

static struct error *read_event(struct speedscope_samples *reader, struct importer *importer,
				bool *found)
{
	struct sample *sample = &importer->sample;
	uint64_t code = cursor_uleb(&reader->codes);
	double start = *reader->values++;
	double end = cursor_left(&reader->codes) ? *reader->values : start;
	const struct frame *frame = NULL;

	sample->depth = reader->depth;
	TRY(find_frame(&reader->file, code / 2, &frame));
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
	return weigh(reader, importer, end - start);
}

struct error *speedscope_samples_next(struct speedscope_samples *reader, struct importer *importer,
				      bool *found)
{
	while (!*found) {
		if (cursor_left(&reader->codes)) {
			TRY((reader->profile->is_evented ? read_event :
							   read_stack)(reader, importer, found));
			continue;
		}
		if (reader->next_profile == reader->file.profiles.count)
			return NULL;
		reader->profile = &reader->file.profiles.items[reader->next_profile];
		if (reader->profile->value_count && is_taken(importer, reader->profile))
			begin_profile(reader);
		else
			reader->next_profile++;
	}
	importer->thread = reader->thread;
	return NULL;
}
