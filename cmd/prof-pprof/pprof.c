#include "pprof.h"

#include "formats/pprof_schema.h"
#include "gzip.h"
#include "locations.h"
#include "profile/summary.h"
#include "stream/memory_events.h"

enum { PIECE_SIZE = 65536 };

struct encoder {
	const struct profile *profile;
	bool weighted;
	struct buffer fields; /* of the profile, not yet compressed */
	struct strings strings;
	struct locations locations;
};

static void encoder_deinit(struct encoder *encoder)
{
	buffer_deinit(&encoder->fields);
	strings_deinit(&encoder->strings);
	locations_deinit(&encoder->locations);
}

static void add_text(struct encoder *encoder, unsigned field, const char *text)
{
	message_add_number(&encoder->fields, field, strings_index(&encoder->strings, text));
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
	size_t opening = message_open_field(&encoder->fields, field);

	add_text(encoder, PPROF_TYPE_NAME, name);
	add_text(encoder, PPROF_TYPE_UNIT, unit);
	message_close_field(&encoder->fields, opening);
}

static const char *weight_name(const struct header *header)
{
	if (header->mode != MODE_UNKNOWN && header_weighs_time(header))
		return profile_mode_name(header->mode);
	if (memory_event_of(header))
		return memory_event_of(header)->pprof_type;
	return header->event ? header->event : header->unit;
}

static void add_comment(struct encoder *encoder, const char *lead, const char *text)
{
	if (!text || !*text)
		return;
	AUTO_FREE char *comment = text_format("%s%s", lead, text);
	add_text(encoder, PPROF_COMMENT, comment);
}

static void add_header(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	const struct header *header = &profile->header;
	SCOPED(buffer) gaps = { 0 };

	add_type(encoder, PPROF_SAMPLE_TYPE, "samples", "count");
	if (encoder->weighted) {
		add_type(encoder, PPROF_SAMPLE_TYPE, weight_name(header), header->unit);
		add_type(encoder, PPROF_PERIOD_TYPE, weight_name(header), header->unit);
	} else {
		add_type(encoder, PPROF_PERIOD_TYPE, "samples", "count");
	}
	message_add_number(&encoder->fields, PPROF_PERIOD, header->period);
	message_add_number(&encoder->fields, PPROF_TIME, (uint64_t)header->wall_origin);
	message_add_number(&encoder->fields, PPROF_DURATION, (uint64_t)profile->duration);

	add_comment(encoder, PPROF_COMMENT_COMMAND, header->command);
	add_comment(encoder, PPROF_COMMENT_HOST, header->host);
	add_comment(encoder, PPROF_COMMENT_EVENT, memory_event_of(header) ? header->event : NULL);
	profile_describe_gaps(profile, &gaps);
	add_comment(encoder, "warning: ", buffer_text(&gaps));
	if (profile->partial)
		add_text(encoder, PPROF_COMMENT, MARKER_PARTIAL);
}

static void add_text_label(struct encoder *encoder, const char *key, const char *value)
{
	if (!value)
		return;
	size_t opening = message_open_field(&encoder->fields, PPROF_SAMPLE_LABEL);
	add_text(encoder, PPROF_LABEL_KEY, key);
	add_text(encoder, PPROF_LABEL_TEXT, value);
	message_close_field(&encoder->fields, opening);
}

/* The unit keeps pprof from dropping a zero. */
static void add_id_label(struct encoder *encoder, const char *key, int64_t id)
{
	if (id == UNKNOWN_ID)
		return;
	size_t opening = message_open_field(&encoder->fields, PPROF_SAMPLE_LABEL);
	add_text(encoder, PPROF_LABEL_KEY, key);
	message_add_number(&encoder->fields, PPROF_LABEL_NUMBER, (uint64_t)id);
	add_text(encoder, PPROF_LABEL_UNIT, key);
	message_close_field(&encoder->fields, opening);
}

static bool is_reserved(const char *key)
{
	static const char *const keys[] = {
		PPROF_KEY_COMM,	 PPROF_KEY_PID,	    PPROF_KEY_TID,	PPROF_KEY_RECORDING,
		PPROF_KEY_STATE, PPROF_KEY_SYSCALL, PPROF_KEY_STITCHED,
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (!strcmp(key, keys[i]))
			return true;
	return text_has_prefix(key, "pprof::") || text_has_prefix(key, PPROF_USER_PREFIX);
}

static void add_labels(struct encoder *encoder, const struct stack *stack)
{
	uint64_t recording = profile_recording_number(encoder->profile, stack->thread);

	add_text_label(encoder, PPROF_KEY_COMM, stack->thread->comm);
	add_id_label(encoder, PPROF_KEY_PID, stack->thread->pid);
	add_id_label(encoder, PPROF_KEY_TID, stack->thread->tid);
	if (recording)
		add_id_label(encoder, PPROF_KEY_RECORDING, (int64_t)recording);
	add_text_label(encoder, PPROF_KEY_STATE, thread_state_name(stack->state));
	add_text_label(encoder, PPROF_KEY_SYSCALL, stack->syscall);
	if (stack->flags & SAMPLE_STITCHED)
		add_text_label(encoder, PPROF_KEY_STITCHED, "true");
	for (size_t i = 0; stack->labels && i < stack->labels->count; i++) {
		const struct label *label = &stack->labels->labels[i];
		AUTO_FREE char *prefixed = is_reserved(label->key) ?
						   text_format(PPROF_USER_PREFIX "%s", label->key) :
						   NULL;

		add_text_label(encoder, prefixed ? prefixed : label->key, label->value);
	}
}

static void add_sample(struct encoder *encoder, const struct stack *stack)
{
	struct buffer *fields = &encoder->fields;
	size_t sample = message_open_field(fields, PPROF_SAMPLE);

	if (stack->leaf) {
		size_t ids = message_open_field(fields, PPROF_SAMPLE_LOCATION);
		locations_add_ids(&encoder->locations, stack->leaf, fields);
		message_close_field(fields, ids);
	}
	size_t values = message_open_field(fields, PPROF_SAMPLE_VALUE);
	buffer_add_uleb(fields, stack->count);
	if (encoder->weighted)
		buffer_add_uleb(fields, stack->weight);
	message_close_field(fields, values);
	add_labels(encoder, stack);
	message_close_field(fields, sample);
}

struct error *write_pprof(const struct profile *profile, struct output *output)
{
	if (profile->totals.samples > INT64_MAX || profile->totals.weight > INT64_MAX)
		return error_advise(error_create("the samples add up to more than pprof's 63 bits"),
				    "Scale the numbers in the input down.");

	SCOPED(encoder) encoder = { .profile = profile, .weighted = profile_is_weighted(profile) };
	SCOPED(gzip) gzip;

	gzip_init(&gzip, output);
	strings_init(&encoder.strings);
	locations_init(&encoder.locations, profile, &encoder.strings);
	add_header(&encoder);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		add_sample(&encoder, &profile->stacks.items[i]);
		if (encoder.fields.size >= PIECE_SIZE)
			TRY(gzip_write(&gzip, &encoder.fields, false));
	}
	TRY(gzip_write(&gzip, &encoder.fields, false));
	TRY(gzip_write(&gzip, &encoder.locations.fields, false));
	return gzip_write(&gzip, &encoder.strings.fields, true);
}
