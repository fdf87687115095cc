#include "data.h"

#include <stdlib.h>

#include "base/clock.h"
#include "changes.h"
#include "columns.h"
#include "excerpts.h"
#include "functions.h"
#include "profile/summary.h"
#include "profile/title.h"
#include "stream/memory_events.h"

/* A location has one place for each of its functions, outermost first. */
enum column_id {
	LOCATION_SIZE,
	PLACE_FUNCTION,
	PLACE_FILE,
	PLACE_LINE,
	PLACE_ROLE,
	CALL_DISTANCE, /* back to the caller; 0 for a root */
	CALL_LOCATION,
	STACK_CALL, /* plus one; 0 for a stack without frames */
	STACK_CONTEXT,
	STACK_BASE, /* its weight in the profile that is compared with */
	SAMPLE_STACK,
	SAMPLE_STEP, /* microseconds since the track's last sample, or since the start */
	SAMPLE_COUNT,
	SAMPLE_WEIGHT,
	SAMPLE_CUT,  /* if a range cuts it, 1 plus the nanoseconds that its step leaves out */
	SAMPLE_WAIT, /* if it ends a single wait, 1 plus the weight of the earlier pieces */
	COLUMN_COUNT,
};

static const char *const column_keys[COLUMN_COUNT] = {
	"locationSize", "placeFunction", "placeFile",	 "placeLine",
	"placeRole",	"callDistance",	 "callLocation", "stackCall",
	"stackContext", "stackBase",	 "sampleStack",	 "sampleStep",
	"sampleCount",	"sampleWeight",	 "sampleCut",	 "sampleWait",
};

/* What the switch for own code does with a place. browser/profile.js has the same numbers. */
enum place_role { ROLE_FOREIGN, ROLE_OWN, ROLE_HIDDEN, ROLE_MARKER };

struct page_tables {
	const struct own_code *own;
	struct page_functions functions;
	struct json_list contexts; /* each distinct state, system call, flags and labels */
	struct json_list processes;
	struct buffer tracks; /* the members of their list */
	struct number_column columns[COLUMN_COUNT];
};

static void page_tables_deinit(struct page_tables *tables)
{
	page_functions_deinit(&tables->functions);
	json_list_deinit(&tables->contexts);
	json_list_deinit(&tables->processes);
	buffer_deinit(&tables->tracks);
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		free(tables->columns[i].items);
}

static void push(struct page_tables *tables, enum column_id column, uint64_t number)
{
	*PUSH(&tables->columns[column]) = number;
}

/* Rounds down, so that a range of whole microseconds holds the samples that prof-filter keeps. */
static int64_t microseconds(int64_t nanoseconds)
{
	return nanoseconds / 1000 - (nanoseconds % 1000 < 0);
}

static enum place_role role_of(const struct own_code *own, const struct frame *frame, size_t depth)
{
	if (frame->kind == FRAME_MARKER)
		return ROLE_MARKER;
	if (own_code_includes(own, frame, depth))
		return ROLE_OWN;
	return own_code_hides(own, frame, depth) ? ROLE_HIDDEN : ROLE_FOREIGN;
}

static void push_location(struct page_tables *tables, const struct location *location)
{
	push(tables, LOCATION_SIZE, location->function_count);
	for (size_t depth = location->function_count; depth-- > 0;) {
		struct symbol symbol = frame_function(location->frame, depth);

		push(tables, PLACE_FUNCTION,
		     page_functions_add(&tables->functions, location, depth));
		push(tables, PLACE_FILE, json_list_name(&tables->functions.files, symbol.file));
		push(tables, PLACE_LINE, symbol.file ? symbol.line : 0);
		push(tables, PLACE_ROLE, role_of(tables->own, location->frame, depth));
	}
}

/* Appends [flags, state, system call, [[key, value], ...]] to the list, if that is new. */
static size_t context_of(struct json_list *contexts, const struct stack *stack)
{
	const struct label_set *labels = stack->labels;
	/* A profile holds each set of labels, and each name, once. */
	const uint64_t key[] = { (uintptr_t)labels, (uintptr_t)stack->syscall, stack->flags,
				 stack->state };
	struct buffer *json = &contexts->members;
	size_t index;

	if (!json_list_find(contexts, key, sizeof(key), &index))
		return index;
	json_open(json, NULL, '[');
	json_add_count(json, NULL, stack->flags);
	json_add_name(json, NULL, thread_state_name(stack->state));
	json_add_name(json, NULL, stack->syscall);
	json_open(json, NULL, '[');
	for (size_t i = 0; labels && i < labels->count; i++) {
		json_open(json, NULL, '[');
		json_add_name(json, NULL, labels->labels[i].key);
		json_add_name(json, NULL, labels->labels[i].value);
		json_close(json, "]");
	}
	json_close(json, "]]");
	return index;
}

static void push_profile(struct page_tables *tables, const struct profile *profile, bool is_base)
{
	size_t first_location = tables->columns[LOCATION_SIZE].count;
	size_t first_call = tables->columns[CALL_LOCATION].count;

	for (size_t i = 0; i < profile->locations.count; i++)
		push_location(tables, profile->locations.items[i]);
	for (size_t i = 0; i < profile->calls.count; i++) {
		const struct call *call = profile->calls.items[i];

		push(tables, CALL_DISTANCE, call->caller ? i - call->caller->index : 0);
		push(tables, CALL_LOCATION, first_location + call->location->index);
	}
	for (size_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		push(tables, STACK_CALL, stack->leaf ? first_call + stack->leaf->index + 1 : 0);
		push(tables, STACK_CONTEXT, context_of(&tables->contexts, stack));
		push(tables, STACK_BASE, is_base ? stack->weight : 0);
	}
}

/* Appends a moment as the page counts it, or null if that cannot be known. */
static void add_moment(struct buffer *json, const char *key, int64_t since_epoch,
		       const struct timeline_track *track)
{
	if (since_epoch && track->wall_origin)
		json_add_integer(json, key,
				 microseconds(time_add(since_epoch, -track->wall_origin)));
	else
		json_add_text(json, key, NULL);
}

static size_t process_of(struct json_list *processes, const struct profile_process *process,
			 const struct timeline_track *track)
{
	struct buffer *json = &processes->members;
	SCOPED(buffer) text = { 0 };
	size_t index;

	if (!json_list_find(processes, &process, sizeof(process), &index))
		return index;
	json_open(json, NULL, '{');
	json_add_integer(json, "pid", process->pid);
	json_add_name(json, "program", process->program);
	add_moment(json, "start", process->start, track);
	add_moment(json, "end", process->end, track);
	title_add(&text, process->command ?: "");
	json_add_name(json, "command", buffer_text(&text));
	text.size = 0;
	if (process->status.number)
		process_status_describe(&text, process->status);
	json_add_name(json, "failure", buffer_text(&text));
	json_close(json, "}");
	return index;
}

static void push_sample(struct page_tables *tables, const struct timeline *timeline,
			const struct timeline_sample *sample, int64_t previous)
{
	const struct profile *profile = timeline->profile;
	int64_t time = timeline->timed ? microseconds(sample->time) : 0;
	bool is_cut = timeline->timed &&
		      is_long_wait(profile->stacks.items[sample->stack].state, sample->weight) &&
		      header_weighs_time(&profile->header);

	push(tables, SAMPLE_STACK, sample->stack);
	push(tables, SAMPLE_STEP, time > previous ? (uint64_t)(time - previous) : 0);
	push(tables, SAMPLE_COUNT, sample->count);
	push(tables, SAMPLE_WEIGHT, sample->weight);
	push(tables, SAMPLE_CUT, is_cut ? (uint64_t)(1 + sample->time - time * MICROSECOND) : 0);
	push(tables, SAMPLE_WAIT, sample->wait ? 1 + sample->wait - sample->weight : 0);
}

/*
 * Appends [number of samples, tid, name, process, whether it is a task] to the tracks, once for
 * each process that has had the thread's ids and name.
 */
static void push_track(struct page_tables *tables, const struct timeline *timeline,
		       const struct timeline_track *track, int64_t start)
{
	const struct timeline_sample *samples = track->samples.items;
	const struct stack *stacks = timeline->profile->stacks.items;

	for (size_t first = 0, end = 0; first < track->samples.count; first = end) {
		const struct profile_process *process = stacks[samples[first].stack].process;

		for (; end < track->samples.count && stacks[samples[end].stack].process == process;
		     end++)
			push_sample(tables, timeline, &samples[end],
				    microseconds(end > first ? samples[end - 1].time : start));
		json_open(&tables->tracks, NULL, '[');
		json_add_count(&tables->tracks, NULL, end - first);
		json_add_integer(&tables->tracks, NULL, track->thread->tid);
		json_add_name(&tables->tracks, NULL, track->task ?: track->thread->comm);
		json_add_count(&tables->tracks, NULL,
			       process_of(&tables->processes, process, track));
		json_add_bool(&tables->tracks, NULL, track->task);
		json_close(&tables->tracks, "]");
	}
}

/* The local time of day at time 0, as microseconds since the epoch; 0 if that is unknown. */
static int64_t clock_origin(const struct timeline *timeline)
{
	int64_t origin = timeline->timed ? timeline->tracks.items[0].wall_origin : 0;
	time_t seconds = origin / SECOND;
	struct tm fields;

	/* Recordings that were not merged each begin at time 0, and share no clock. */
	for (size_t i = 0; i < timeline->tracks.count; i++)
		if (timeline->tracks.items[i].wall_origin / SECOND != seconds)
			return 0;
	if (!origin || !localtime_r(&seconds, &fields))
		return 0;
	return microseconds(origin) + fields.tm_gmtoff * 1000000;
}

static void add_settings(struct buffer *json, const struct html_page *page, struct time_span span)
{
	const struct profile *profile = page->timeline->profile;
	const struct profile *measured =
		page->base && profile->stacks.count == 0 ? page->base : profile;

	json_open(json, "settings", '{');
	json_add_name(json, "unit", measured->header.unit);
	json_add_name(json, "backend", measured->header.backend);
	json_add_bool(json, "wall", measured->header.mode == MODE_WALL);
	json_add_bool(json, "snapshot", header_is_snapshot(&measured->header));
	json_add_name(json, "hint", profile_symbols_hint(profile));
	json_add_bool(json, "weighted", profile_is_weighted(measured));
	json_add_bool(json, "timed", page->timeline->timed);
	json_add_bool(json, "partial", profile->partial || (page->base && page->base->partial));
	json_add_bool(json, "share", page->options->share);
	json_add_integer(json, "start", microseconds(span.start));
	json_add_integer(json, "end", microseconds(span.end) + 1);
	json_add_integer(json, "clock", clock_origin(page->timeline));
	json_close(json, "}");
}

void add_data(struct buffer *json, const struct html_page *page)
{
	const struct timeline *timeline = page->timeline;
	struct time_span span = sampled_span(timeline);
	SCOPED(page_tables) tables = { .own = &page->options->own };

	page_functions_init(&tables.functions, page->base);
	push_profile(&tables, timeline->profile, false);
	if (page->base)
		push_profile(&tables, page->base, true);
	for (size_t i = 0; i < timeline->tracks.count; i++)
		push_track(&tables, timeline, &timeline->tracks.items[i], span.start);

	json_open(json, NULL, '{');
	add_settings(json, page, span);
	json_add_array(json_new_line(json), "tracks", &tables.tracks);
	json_add_array(json_new_line(json), "processes", &tables.processes.members);
	json_add_array(json_new_line(json), "contexts", &tables.contexts.members);
	add_excerpts(json, page, &tables.functions);
	add_functions(json, &tables.functions);
	if (page->base)
		add_changes(json, page, &tables.functions);
	json_open(json_new_line(json), "columns", '{');
	for (size_t i = 0; i < COLUMN_COUNT; i++)
		add_packed_column(json_add_key(json_new_line(json), column_keys[i]),
				  &tables.columns[i]);
	json_close(json, "}}");
}
