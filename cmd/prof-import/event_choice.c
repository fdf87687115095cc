#include "event_choice.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "event_name.h"
#include "formats/perf_event_name.h"
#include "periods.h"

#define TRACE_REMEDY "perf inject --itrace=i100usg --strip -i FILE -o NEW"

void event_choice_deinit(struct event_choice *choice)
{
	free(choice->tallies);
	arena_deinit(&choice->names);
}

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

static void name_events(struct event_choice *choice)
{
	const struct description *description = choice->description;
	SCOPED(dictionary) uses = { 0 };

	choice->tallies = memory_allocate(description->events.count, sizeof(*choice->tallies));
	for (size_t i = 0; i < description->events.count; i++) {
		const char *name = description->events.items[i].name;
		uint64_t use = ++dictionary_at_text(&uses, name)->number;

		choice->tallies[i].name =
			use > 1 ? arena_format(&choice->names, "%s#%" PRIu64, name, use) : name;
	}
}

/* Marks all that might be taken. An exact name leaves no room for near ones. */
static void mark_candidates(struct event_choice *choice)
{
	const struct description *description = choice->description;
	const char *wanted = choice->wanted;

	for (size_t i = 0; wanted && i < description->events.count; i++) {
		if (!strcmp(choice->tallies[i].name, wanted)) {
			choice->tallies[i].is_taken = true;
			return;
		}
	}
	for (size_t i = 0; i < description->events.count; i++) {
		const struct recorded_event *event = &description->events.items[i];

		choice->tallies[i].is_taken =
			!event_is_dummy(event) && (!wanted || event_is_called(event, wanted));
	}
}

static const struct recorded_event *first_candidate(const struct event_choice *choice)
{
	for (size_t i = 0; i < choice->description->events.count; i++)
		if (choice->tallies[i].is_taken)
			return &choice->description->events.items[i];
	return NULL;
}

/* Reads on from `bytes`. Gives NULL if no candidate has samples. */
static const struct recorded_event *find_first_sampled(const struct event_choice *choice,
						       struct perf_data *data, struct cursor bytes)
{
	SCOPED(periods) periods = { .description = choice->description };
	const struct recorded_event *first = first_candidate(choice);
	const struct recorded_event *best = NULL;

	while (best != first && cursor_left(&bytes) && perf_data_can_look_further(data)) {
		const struct recorded_event *event = NULL;
		struct perf_record record;

		if (record_type(bytes) == PERF_RECORD_SAMPLE)
			event = description_parse(choice->description, bytes, &record);
		if (event)
			periods_read(&periods, event, &record);
		for (size_t i = 0; event && i < periods.count; i++) {
			const struct recorded_event *sampled = periods.items[i].event;

			if (event_choice_tally(choice, sampled)->is_taken &&
			    (!best || sampled < best))
				best = sampled;
		}
		if (best != first)
			error_destroy(perf_data_next(data, &bytes));
	}
	return best;
}

/* Both kinds of core of a hybrid processor count one event, unless one kind is asked for. */
static void keep_chosen(struct event_choice *choice)
{
	const char *chosen = event_choice_tally(choice, choice->event)->name;

	for (size_t i = 0; i < choice->description->events.count; i++) {
		struct event_tally *tally = &choice->tallies[i];

		tally->is_taken &= perf_events_are_alike(text_over(tally->name), text_over(chosen));
	}
}

/* The caller frees the list. */
static char *list_events(const struct event_choice *choice, bool only_sampled)
{
	SCOPED(buffer) names = { 0 };

	for (size_t i = 0; i < choice->description->events.count; i++)
		if (only_sampled ? choice->tallies[i].samples > 0 :
				   !event_is_dummy(&choice->description->events.items[i]))
			buffer_printf(&names, "%s%s", names.size ? ", " : "",
				      choice->tallies[i].name);
	return buffer_take_text(&names);
}

struct error *event_choice_make(struct event_choice *choice, struct perf_data *data)
{
	struct cursor record;

	TRY(read_description(choice->description, data, &record));
	name_events(choice);
	mark_candidates(choice);
	if (!first_candidate(choice)) {
		AUTO_FREE char *names = list_events(choice, false);

		if (!*names)
			return error_create("it has no event that takes samples");
		return error_advise(error_create("it has no event '%s'", choice->wanted),
				    "It has: %s.", names);
	}
	choice->event = find_first_sampled(choice, data, record);
	if (!choice->event)
		choice->event = first_candidate(choice);
	keep_chosen(choice);
	perf_data_rewind(data);
	return NULL;
}

static struct event_tally add_up(const struct event_choice *choice, bool is_taken)
{
	struct event_tally sum = { 0 };

	for (size_t i = 0; i < choice->description->events.count; i++) {
		if (choice->tallies[i].is_taken == is_taken) {
			sum.samples += choice->tallies[i].samples;
			sum.lost += choice->tallies[i].lost;
		}
	}
	return sum;
}

struct error *event_choice_check(const struct event_choice *choice)
{
	struct event_tally taken = add_up(choice, true);
	AUTO_FREE char *sampled = list_events(choice, true);

	if (taken.samples || taken.lost)
		return NULL;
	if (*sampled)
		return error_advise(error_create("its event %s has no samples",
						 event_choice_tally(choice, choice->event)->name),
				    "Give --event one of: %s.", sampled);
	if (choice->description->has_hardware_trace)
		return error_advise(error_create("it has a hardware trace, and no samples"),
				    "Make samples of that first: " TRACE_REMEDY);
	return NULL;
}

void event_choice_summarize(const struct event_choice *choice,
			    void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	const char *name = event_choice_tally(choice, choice->event)->name;
	struct event_tally taken = add_up(choice, true);
	struct event_tally others = add_up(choice, false);
	AUTO_FREE char *sampled = list_events(choice, true);

	if (!*sampled)
		notice("the recording has no samples");
	if (others.samples && (!choice->wanted || strcmp(choice->wanted, name) != 0))
		notice("took %s; --event chooses among %s", name, sampled);
	if (choice->description->has_hardware_trace)
		notice("the hardware trace is left out; to make samples of it: " TRACE_REMEDY);
	if (taken.lost || others.lost)
		notice("perf lost %" PRIu64 " of its samples, %" PRIu64 " of them of %s",
		       taken.lost + others.lost, taken.lost, name);
}
