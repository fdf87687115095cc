#include "profile/summary.h"

#include "base/escape.h"
#include "base/quantity.h"
#include "stream/memory_events.h"

bool profile_is_weighted(const struct profile *profile)
{
	return strcmp(profile->header.unit, UNIT_SAMPLES) != 0 ||
	       profile->totals.weight != profile->totals.samples;
}

void profile_describe_totals(const struct profile *profile, struct buffer *text)
{
	const struct header *header = &profile->header;

	if (!profile_is_weighted(profile)) {
		quantity_add_counted(text, profile->totals.samples, "sample");
		return;
	}
	/* An import that has only amounts, as of bytes, gives them as its counts too. */
	if (profile->totals.samples != profile->totals.weight || profile->totals.samples == 0) {
		quantity_add_counted(text, profile->totals.samples, "sample");
		buffer_add_text(text, ", ");
	}
	/* "2,000 page-faults" says all that "2,000 faults of page-faults" would. */
	bool event_names_unit = header->event && !header_weighs_bytes(header) &&
				!header_weighs_time(header) && strstr(header->event, header->unit);
	quantity_add_weight(text, (double)profile->totals.weight,
			    event_names_unit ? header->event : header->unit);
	if (header->mode != MODE_UNKNOWN && header_weighs_time(header)) {
		buffer_printf(text, " of %s time", header->mode == MODE_CPU ? "CPU" : "wall-clock");
	} else if (memory_event_of(header)) {
		buffer_printf(text, " %s", memory_event_of(header)->words);
	} else if (header->event && !event_names_unit && strcmp(header->event, header->unit) != 0) {
		buffer_add_text(text, " of ");
		escape_printable(text, header->event);
	}
}

void profile_describe_gaps(const struct profile *profile, struct buffer *text)
{
	const struct totals *totals = &profile->totals;
	const struct {
		uint64_t count;
		const char *noun;
		const char *fate;
	} gaps[] = {
		{ totals->lost, "sample", "lost" },
		{ totals->truncated, "stack", "truncated" },
		{ totals->stitched, "stack", "stitched" },
	};
	const char *separator = "";

	for (size_t i = 0; i < COUNT_OF(gaps); i++) {
		if (gaps[i].count == 0)
			continue;
		buffer_add_text(text, separator);
		quantity_add_counted(text, gaps[i].count, gaps[i].noun);
		buffer_printf(text, " %s (", gaps[i].fate);
		quantity_add_share(text, (double)gaps[i].count, (double)totals->samples);
		buffer_add_byte(text, ')');
		separator = ", ";
	}
	if (profile->partial)
		buffer_printf(text, "%s" MARKER_PARTIAL ": the input ended early", separator);
}

const char *profile_symbols_hint(const struct profile *profile)
{
	const char *hint = NULL;

	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct frame *frame = profile->locations.items[i]->frame;

		/* The recorder itself names code that has no file, such as the vdso. */
		if (frame->kind != FRAME_NATIVE || !frame->module || frame->module->path[0] == '[')
			continue;
		if (frame->symbol_count > 0)
			return NULL;
		/* A module has segments if its file was there to be read. */
		if (frame->module->segment_count > 0)
			hint = "the native functions have no names; pass the input through prof-symbolize";
	}
	return hint;
}

static bool has_label(const struct profile *profile, const char *key)
{
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (label_set_find(profile->stacks.items[i].labels, key))
			return true;
	return false;
}

void profile_give_hints(const struct profile *profile, const char *label_key,
			const struct inputs *inputs)
{
	const char *hint = profile_symbols_hint(profile);

	if (hint && inputs->notice)
		inputs->notice("%s", hint);
	if (label_key && inputs->notice && !has_label(profile, label_key))
		inputs->notice("no sample has the label '%s'", label_key);
}
