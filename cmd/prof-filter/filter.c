#include "filter.h"

#include <stdlib.h>

#include "profile/waits.h"

struct filter {
	struct reader reader;
	struct reader *inner;
	const struct selection *selection;
	struct filter_tally *tally;
	bool timed;
	bool weighs_time;
	struct wait_tracker waits;
};

/*
 * Returns whether the sample is a piece of a wait that has lasted longer than `limit`. The piece
 * that passes the limit takes in those before it, so that none has to be held back.
 */
static bool join_long_wait(const struct wait *wait, uint64_t limit, struct sample *sample)
{
	if (!wait || wait->length <= limit)
		return false;
	if (wait->length - sample->weight <= limit) {
		sample->weight = wait->length;
		sample->count = wait->count;
	}
	return true;
}

/* May change the sample's weight. `wait` is the one that it is a piece of, or NULL. */
static bool takes_sample(struct filter *filter, const struct wait *wait, struct sample *sample)
{
	const struct time_range *range = &filter->selection->time;
	uint64_t longer = (uint64_t)filter->selection->longer;
	bool may_hold_long_wait = longer && sample->weight > longer &&
				  sample->state >= STATE_RUNNABLE &&
				  sample->flags & SAMPLE_ESTIMATED;

	filter->tally->has_samples |= sample->count > 0 || sample->weight > 0;
	if (longer && !may_hold_long_wait && !join_long_wait(wait, longer, sample))
		return false;
	if ((range->given && !time_range_clip(range, filter->weighs_time, sample)) ||
	    !selection_takes(filter->selection, sample))
		return false;
	if (may_hold_long_wait)
		filter->tally->estimated_waits += sample->weight;
	return !may_hold_long_wait;
}

static struct error *next_event(struct reader *reader, struct event *event)
{
	struct filter *filter = CONTAINER_OF(reader, struct filter, reader);
	const struct time_range *range = &filter->selection->time;
	uint64_t longer = (uint64_t)filter->selection->longer;

	for (;;) {
		TRY(reader_next(filter->inner, event));
		const struct wait *wait = longer ? wait_tracker_add(&filter->waits, event) : NULL;

		if (filter->waits.has_gone_back)
			return error_advise(
				error_create("cannot join waits: a recording goes back in time"),
				"Put it in order with prof-merge.");
		if (event->type == EVENT_BEGIN) {
			filter->timed = event->header->timed;
			filter->weighs_time = header_weighs_time(event->header);
		}

		/* A later wait may be cut back to the range's end, so the horizon stops there. */
		if (event->type == EVENT_FLUSH && range->given)
			event->horizon = MIN(event->horizon, range->before);
		if (event->type == EVENT_PROCESS &&
		    !selection_takes_process(filter->selection, &event->process))
			continue;
		if (event->type != EVENT_SAMPLE)
			return NULL;
		if ((range->given || longer) && !filter->timed)
			return error_advise(
				error_create("cannot select by time: the samples have none"),
				"Leave --%s out, or give it a stream or the text of perf script.",
				longer ? "longer" : "time");
		if (takes_sample(filter, wait, &event->sample))
			return NULL;
	}
}

static void destroy(struct reader *reader)
{
	struct filter *filter = CONTAINER_OF(reader, struct filter, reader);

	wait_tracker_deinit(&filter->waits);
	reader_destroy(filter->inner);
	free(filter);
}

struct reader *filter_create(struct reader *inner, const struct filter_options *options,
			     struct filter_tally *tally)
{
	struct filter *filter = memory_allocate(1, sizeof(*filter));

	filter->reader = (struct reader){ next_event, destroy };
	filter->inner = inner;
	filter->selection = &options->selection;
	filter->tally = tally;
	return trimmer_open(&filter->reader, &options->rules);
}
