#include "event_choice.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "event_name.h"
#include "formats/perf_event_name.h"
#include "periods.h"

#define TRACE_REMEDY "perf inject --itrace=i100usg --strip -i FILE -o NEW"

struct tally {
	uint64_t samples;
	uint64_t lost;
};

/* Leaves `record` at the kernel's first, or empty. The second pass reports any damage. */
static struct error *read_description(struct description *description, struct perf_data *data,
				      struct cursor *record)
{
	for (;;) {
		AUTO(error) damage = perf_data_next(data, record);

		if (damage && !description->events.count)
			return TAKE(damage);
		if (damage || record_type(*record) < RECORD_FIRST_OF_PERF)
			return NULL;
		TRY(description_add_record(description, *record));
	}
}

static void name_events(struct description *description)
{
	SCOPED(dictionary) uses = { 0 };

	for (size_t i = 0; i < description->events.count; i++) {
		struct recorded_event *event = &description->events.items[i];
		uint64_t use = ++dictionary_at_text(&uses, event->name)->number;

		event->unique_name = use > 1 ? arena_format(&description->arena, "%s#%" PRIu64,
							    event->name, use) :
					       event->name;
	}
}

/* Marks all that might be taken, and returns the first or NULL. An exact name beats near ones. */
static struct recorded_event *mark_candidates(struct description *description, const char *wanted)
{
	struct recorded_event *events = description->events.items;
	struct recorded_event *first = NULL;

	for (size_t i = 0; wanted && i < description->events.count; i++) {
		if (!strcmp(events[i].unique_name, wanted)) {
			events[i].is_taken = true;
			return &events[i];
		}
	}
	for (size_t i = 0; i < description->events.count; i++) {
		events[i].is_taken = !event_is_dummy(&events[i]) &&
				     (!wanted || event_is_called(&events[i], wanted));
		if (events[i].is_taken && !first)
			first = &events[i];
	}
	return first;
}

/* Reads on from `bytes`, for the first candidate that has samples. Gives `first` if none has. */
static struct recorded_event *find_first_sampled(const struct description *description,
						 struct recorded_event *first,
						 struct perf_data *data, struct cursor bytes)
{
	SCOPED(periods) periods = { .description = description };
	struct recorded_event *best = NULL;

	while (best != first && cursor_left(&bytes) && perf_data_can_look_further(data)) {
		struct recorded_event *event = NULL;
		struct perf_record record;

		if (record_type(bytes) == PERF_RECORD_SAMPLE)
			event = description_parse(description, bytes, &record);
		if (event)
			periods_read(&periods, event, &record);
		for (size_t i = 0; event && i < periods.count; i++) {
			struct recorded_event *sampled = periods.items[i].event;

			if (sampled->is_taken && (!best || sampled < best))
				best = sampled;
		}
		if (best != first)
			error_destroy(perf_data_next(data, &bytes));
	}
	return best ?: first;
}

/* The caller frees the list. */
static char *list_events(const struct description *description, bool only_sampled)
{
	SCOPED(buffer) names = { 0 };

	for (size_t i = 0; i < description->events.count; i++) {
		const struct recorded_event *event = &description->events.items[i];

		if (only_sampled ? event->samples > 0 : !event_is_dummy(event))
			buffer_printf(&names, "%s%s", names.size ? ", " : "", event->unique_name);
	}
	return buffer_take_text(&names);
}

struct error *event_choice_make(struct description *description, struct perf_data *data,
				const char *wanted, struct recorded_event **chosen)
{
	struct cursor record;

	TRY(read_description(description, data, &record));
	name_events(description);

	struct recorded_event *first = mark_candidates(description, wanted);

	if (!first) {
		AUTO_FREE char *names = list_events(description, false);

		if (!*names)
			return error_create("it has no event that takes samples");
		return error_advise(error_create("it has no event '%s'", wanted), "It has: %s.",
				    names);
	}
	*chosen = find_first_sampled(description, first, data, record);

	/* A hybrid processor's kinds of core count one event, unless one kind is asked for. */
	for (size_t i = 0; i < description->events.count; i++) {
		struct recorded_event *event = &description->events.items[i];

		event->is_taken &= perf_events_are_alike(text_over(event->unique_name),
							 text_over((*chosen)->unique_name));
	}
	perf_data_rewind(data);
	return NULL;
}

static struct tally add_up(const struct description *description, bool is_taken)
{
	struct tally sum = { 0 };

	for (size_t i = 0; i < description->events.count; i++) {
		if (description->events.items[i].is_taken == is_taken) {
			sum.samples += description->events.items[i].samples;
			sum.lost += description->events.items[i].lost;
		}
	}
	return sum;
}

struct error *event_choice_check(const struct description *description,
				 const struct recorded_event *chosen)
{
	struct tally taken = add_up(description, true);
	AUTO_FREE char *sampled = list_events(description, true);

	if (taken.samples || taken.lost)
		return NULL;
	if (*sampled)
		return error_advise(
			error_create("its event %s has no samples", chosen->unique_name),
			"Give --event one of: %s.", sampled);
	if (description->has_hardware_trace)
		return error_advise(error_create("it has a hardware trace, and no samples"),
				    "Make samples of that first: " TRACE_REMEDY);
	return NULL;
}

void event_choice_summarize(const struct description *description,
			    const struct recorded_event *chosen, const char *wanted,
			    void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	struct tally taken = add_up(description, true);
	struct tally others = add_up(description, false);
	AUTO_FREE char *sampled = list_events(description, true);

	if (!*sampled)
		notice("the recording has no samples");
	if (others.samples && (!wanted || strcmp(wanted, chosen->unique_name) != 0))
		notice("took %s; --event chooses among %s", chosen->unique_name, sampled);
	if (description->has_hardware_trace)
		notice("the hardware trace is left out; to make samples of it: " TRACE_REMEDY);
	if (taken.lost || others.lost)
		notice("perf lost %" PRIu64 " of its samples, %" PRIu64 " of them of %s",
		       taken.lost + others.lost, taken.lost, chosen->unique_name);
}
