#include "formats/perf_event_name.h"

#define MODIFIER_LETTERS "ukhIGHpPSDWebR"

struct event_parts {
	struct cursor core; /* the PMU, if it is that of a kind of core */
	struct cursor name;
	struct cursor terms; /* that say how to sample, as "period=9" */
	struct cursor modifiers;
};

static bool is_core_pmu(struct cursor pmu)
{
	return text_is(pmu, "cpu") || text_begins(pmu, "cpu_") || text_begins(pmu, "armv8_") ||
	       text_begins(pmu, "armv9_") || text_begins(pmu, "apple_");
}

static bool begins_with_sampling_term(struct cursor terms)
{
	static const char *const keys[] = { "period",	  "freq",      "time",	  "call-graph",
					    "stack-size", "max-stack", "inherit", "no-inherit" };
	struct cursor term = text_take_until(&terms, ',');
	struct cursor key = text_take_until(&term, '=');

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (text_is(key, keys[i]))
			return true;
	return false;
}

static struct event_parts split_event(struct cursor event)
{
	const struct cursor none = cursor_over(NULL, 0);
	struct event_parts parts = { none, event, none, none };
	struct cursor after = event;
	struct cursor before = text_take_until(&after, '/');
	struct cursor inside = text_take_until(&after, '/');
	struct cursor rest = inside;
	struct cursor first = text_take_until(&rest, ',');

	if (is_core_pmu(before) && !text_is_empty(first) &&
	    !memchr(first.next, '=', cursor_left(&first)))
		parts = (struct event_parts){ before, first, rest, after };
	else if (begins_with_sampling_term(inside))
		parts = (struct event_parts){ none, before, inside, after };
	text_take_prefix(&parts.modifiers, ":");

	struct cursor name = parts.name;
	struct cursor last = text_take_after_last(&name, ':');
	if (!text_is_empty(name) && text_consists_of(last, MODIFIER_LETTERS)) {
		parts.name = name;
		parts.modifiers = last;
	}
	return parts;
}

struct cursor perf_event_base_name(struct cursor event)
{
	return split_event(event).name;
}

bool perf_events_are_alike(struct cursor first, struct cursor second)
{
	const struct event_parts a = split_event(first);
	const struct event_parts b = split_event(second);

	return text_equals(a.name, b.name) && text_equals(a.terms, b.terms) &&
	       text_equals(a.modifiers, b.modifiers) &&
	       text_is_empty(a.core) == text_is_empty(b.core);
}

bool perf_event_is_asked_for(struct cursor event, const char *asked)
{
	const struct event_parts has = split_event(event);
	const struct event_parts wants = split_event(text_over(asked));

	return text_equals(has.name, wants.name) &&
	       (text_is_empty(wants.core) || text_equals(has.core, wants.core)) &&
	       (text_is_empty(wants.terms) || text_equals(has.terms, wants.terms)) &&
	       (text_is_empty(wants.modifiers) || text_equals(has.modifiers, wants.modifiers));
}
