#include "stream/model.h"

#include <string.h>

struct error *totals_overflow(void)
{
	return error_advise(error_create("the samples add up to more than 64 bits can hold"),
			    "Scale the numbers in the input down.");
}

struct symbol frame_function(const struct frame *frame, size_t index)
{
	struct symbol symbol = { 0 };

	if (index < frame->symbol_count)
		symbol = frame->symbols[index];
	if (!symbol.function)
		symbol.function = index + 1 < frame->symbol_count ? "[unknown]" : frame->name;
	return symbol;
}

const char *module_name(const struct module *module)
{
	const char *name = text_basename(module->path);

	return *name ? name : module->path;
}

const char *label_set_find(const struct label_set *set, const char *key)
{
	for (size_t i = 0; set && i < set->count; i++)
		if (!strcmp(set->labels[i].key, key))
			return set->labels[i].value;
	return NULL;
}

bool is_marker_name(const char *name)
{
	static const char *const markers[] = {
		MARKER_TRUNCATED,  MARKER_LOST,	       MARKER_KERNEL,
		MARKER_UNSAMPLED,  MARKER_GC,	       MARKER_OTHER_THREAD,
		MARKER_SHORT_WAIT, MARKER_APPROXIMATE, MARKER_SCRIPT_MISSED,
		MARKER_INLINED,	   MARKER_GIL,	       MARKER_COMPILE,
		MARKER_MONITOR,	   MARKER_SAFEPOINT,
	};

	for (size_t i = 0; name[0] == '[' && i < COUNT_OF(markers); i++)
		if (!strcmp(name, markers[i]))
			return true;
	return false;
}

const char *frame_kind_name(enum frame_kind kind)
{
	static const char *const names[] = { "native", "kernel", "jit", "script", "marker" };

	return names[kind];
}

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[] = { NULL, "running", "runnable", "blocked" };

	return names[state];
}

const char *profile_mode_name(enum profile_mode mode)
{
	static const char *const names[] = { NULL, "cpu", "wall" };

	return names[mode];
}

static struct error *check_same(const char *first, const char *second, const char *suffix)
{
	if (!first || !second || !strcmp(first, second))
		return NULL;
	return error_advise(error_create("cannot combine unlike units: %s%s and %s%s", first,
					 suffix, second, suffix),
			    "Give it only profiles that measure the same thing.");
}

bool header_weighs_delay(const struct header *header)
{
	return header->event && !strcmp(header->event, "delay");
}

struct error *header_check_alike(const struct header *first, const struct header *second)
{
	TRY(check_same(first->unit, second->unit, ""));
	TRY(check_same(profile_mode_name(first->mode), profile_mode_name(second->mode), " time"));
	/* Time is time, whichever clock told it. */
	if (header_weighs_time(first) && header_weighs_delay(first) == header_weighs_delay(second))
		return NULL;
	if (header_weighs_time(first))
		return check_same(first->event ?: "time", second->event ?: "time", "");
	return check_same(first->event, second->event, "");
}
