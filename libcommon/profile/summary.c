#include "profile/summary.h"

#include "base/escape.h"
#include "base/quantity.h"

bool profile_is_weighted(const struct profile *profile)
{
	return strcmp(profile->header.unit, UNIT_SAMPLES) != 0 ||
	       profile->totals.weight != profile->totals.samples;
}

static void add_counted(struct buffer *text, uint64_t count, const char *noun)
{
	quantity_add_count(text, count);
	buffer_printf(text, " %s%s", noun, count == 1 ? "" : "s");
}

void profile_describe_totals(const struct profile *profile, struct buffer *text)
{
	const struct header *header = &profile->header;

	add_counted(text, profile->totals.samples, "sample");
	if (!profile_is_weighted(profile))
		return;
	buffer_add_text(text, ", ");
	quantity_add_weight(text, (double)profile->totals.weight, header->unit);
	if (header->mode != MODE_UNKNOWN && !strcmp(header->unit, UNIT_NANOSECONDS)) {
		buffer_printf(text, " of %s time", header->mode == MODE_CPU ? "CPU" : "wall-clock");
	} else if (header->event && strcmp(header->event, header->unit) != 0) {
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
		add_counted(text, gaps[i].count, gaps[i].noun);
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

		/* The recorder itself names the code that has no file, as the vdso and the kernel.
		 */
		if (frame->kind != FRAME_NATIVE || !frame->module || frame->module->path[0] == '[')
			continue;
		if (frame->symbol_count > 0)
			return NULL;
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
