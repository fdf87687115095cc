#include "pprof.h"

#include <zlib.h>

#include "formats/pprof_schema.h"
#include "message.h"
#include "profile/summary.h"
#include "stream/memory_events.h"
#include "tables.h"

enum { PIECE_SIZE = 65536, GZIP_WRAPPER = 16, MEMORY_LEVEL = 8 };

struct encoder {
	const struct profile *profile;
	bool weighted;
	struct buffer fields; /* of the profile, not yet compressed */
	struct tables tables;
	z_stream gzip;
};

static void encoder_deinit(struct encoder *encoder)
{
	buffer_deinit(&encoder->fields);
	tables_deinit(&encoder->tables);
	deflateEnd(&encoder->gzip);
}

static void add_text(struct encoder *encoder, unsigned field, const char *text)
{
	message_add_number(&encoder->fields, field, tables_string(&encoder->tables, text));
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
		tables_add_locations(&encoder->tables, stack->leaf, fields);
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

/* Compresses all of `bytes` into the output, and leaves it empty. */
static struct error *write_gzip(z_stream *gzip, struct buffer *bytes, bool is_last,
				struct output *output)
{
	size_t done = 0;

	do {
		size_t size = MIN(bytes->size - done, PIECE_SIZE);

		gzip->next_in = (uint8_t *)buffer_text(bytes) + done;
		gzip->avail_in = (uInt)size;
		gzip->next_out = buffer_room(&output->buffer, PIECE_SIZE);
		gzip->avail_out = PIECE_SIZE;
		deflate(gzip, is_last && done + size == bytes->size ? Z_FINISH : Z_NO_FLUSH);
		done += size - gzip->avail_in;
		output->buffer.size += PIECE_SIZE - gzip->avail_out;
		TRY(output_drain(output));
	} while (done < bytes->size || gzip->avail_out == 0);
	bytes->size = 0;
	return NULL;
}

struct error *write_pprof(const struct profile *profile, struct output *output)
{
	if (profile->totals.samples > INT64_MAX || profile->totals.weight > INT64_MAX)
		return error_advise(error_create("the samples add up to more than pprof's 63 bits"),
				    "Scale the numbers in the input down.");

	SCOPED(encoder) encoder = { .profile = profile, .weighted = profile_is_weighted(profile) };

	if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		memory_exhausted();
	tables_init(&encoder.tables, profile);
	add_header(&encoder);
	for (size_t i = 0; i < profile->stacks.count; i++) {
		add_sample(&encoder, &profile->stacks.items[i]);
		if (encoder.fields.size >= PIECE_SIZE)
			TRY(write_gzip(&encoder.gzip, &encoder.fields, false, output));
	}
	TRY(write_gzip(&encoder.gzip, &encoder.fields, false, output));
	TRY(write_gzip(&encoder.gzip, &encoder.tables.fields, false, output));
	return write_gzip(&encoder.gzip, &encoder.tables.strings, true, output);
}
