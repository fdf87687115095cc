/*
 * The viewer draws a sample from its time until the next one's. So a sample is stamped with the
 * start of its span, and one without a stack ends each run of them.
 */
#include "threads.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "profile/spans.h"
#include "profile/summary.h"
#include "profile/track_names.h"

/* A long wait is cut into samples, so that a range within it gets its share of the weight. */
enum { MOST_CUTS_A_THREAD = 1000 };

enum { MARKER_PHASE_INTERVAL = 1 };

enum { SAMPLE_STACK, SAMPLE_TIME, SAMPLE_WEIGHT, SAMPLE_CPU_TIME };
static const char *const sample_columns[] = { "stack", "time", "weight", NULL };
static const char *const cpu_sample_columns[] = { "stack", "time", "weight", "threadCPUDelta",
						  NULL };

enum { MARK_NAME, MARK_CATEGORY, MARK_PHASE, MARK_DATA, MARK_START, MARK_END };
static const char *const marker_columns[] = { "name",	   "category", "phase", "data",
					      "startTime", "endTime",  NULL };

struct thread_tables {
	const struct timeline *timeline;
	const struct timeline_track *track;
	const struct time_axis *axis;
	struct shared_tables *shared;
	struct column_table samples;
	struct column_table markers;
	uint64_t previous_weight;
};

static void thread_tables_deinit(struct thread_tables *tables)
{
	column_table_deinit(&tables->samples);
	column_table_deinit(&tables->markers);
}

/* The caller frees the spans. */
static struct span *lay_out(const struct timeline *timeline, const struct timeline_track *track,
			    const struct time_axis *axis)
{
	if (!timeline->timed)
		return spans_end_to_end(track, axis->scale);
	if (profile_weighs_time(timeline->profile))
		return spans_in_time(timeline, track);

	/* An event has no length. It is drawn for an interval, or until the next. */
	const struct timeline_sample *samples = track->samples.items;
	struct span *spans = memory_allocate(track->samples.count, sizeof(*spans));
	for (size_t i = 0; i < track->samples.count; i++) {
		spans[i] =
			(struct span){ samples[i].time, time_add(samples[i].time, axis->interval) };
		if (i > 0 && spans[i - 1].end > spans[i].start)
			spans[i - 1].end = spans[i].start;
	}
	return spans;
}

struct time_axis time_axis_of(const struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	struct time_axis axis = { .interval = MILLISECOND, .scale = 1 };

	if (profile_weighs_time(profile) && profile->header.period &&
	    profile->header.period < MAX_TIME)
		axis.interval = (int64_t)profile->header.period;
	if (!profile_weighs_time(profile))
		axis.scale = MILLISECOND;
	if (timeline->timed)
		axis.end = timeline->end;
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		const struct timeline_track *track = &timeline->tracks.items[i];
		AUTO_FREE struct span *spans = lay_out(timeline, track, &axis);

		if (spans[0].start < axis.origin)
			axis.origin = spans[0].start;
		if (spans[track->samples.count - 1].end >= axis.end)
			axis.end = spans[track->samples.count - 1].end;
	}
	axis.end -= axis.origin;
	return axis;
}

static void set_time(struct thread_tables *tables, struct column_table *table, size_t column,
		     int64_t time)
{
	add_scaled_time(column_table_cell(table, column), (uint64_t)(time - tables->axis->origin),
			MILLISECOND_DECIMALS);
}

static void add_sample(struct thread_tables *tables, int64_t stack, int64_t time, uint64_t weight)
{
	struct column_table *samples = &tables->samples;

	column_table_set(samples, SAMPLE_STACK, stack);
	set_time(tables, samples, SAMPLE_TIME, time);
	add_scaled_time(column_table_cell(samples, SAMPLE_WEIGHT), weight,
			profile_weighs_time(tables->timeline->profile) ? MILLISECOND_DECIMALS : 0);
	if (samples->names[SAMPLE_CPU_TIME])
		json_add_count(&samples->columns[SAMPLE_CPU_TIME], NULL, tables->previous_weight);
	tables->previous_weight = weight;
	column_table_end_row(samples);
}

static void add_samples(struct thread_tables *tables, const struct span *spans)
{
	const struct timeline_track *track = tables->track;
	size_t count = track->samples.count;
	bool can_cut = tables->timeline->timed && profile_weighs_time(tables->timeline->profile);
	int64_t piece = (spans[count - 1].end - spans[0].start) / MOST_CUTS_A_THREAD;

	if (piece < tables->axis->interval)
		piece = tables->axis->interval;
	for (size_t i = 0; i < count; i++) {
		int64_t stack = tables->shared->stack_rows[track->samples.items[i].stack];
		uint64_t weight = track->samples.items[i].weight;
		int64_t time = spans[i].start;

		for (; can_cut && (spans[i].end - time) / 2 >= piece; time += piece) {
			add_sample(tables, stack, time, (uint64_t)piece);
			weight -= (uint64_t)piece;
		}
		add_sample(tables, stack, time, weight);
		if (i + 1 == count || spans[i + 1].start > spans[i].end)
			add_sample(tables, NO_VALUE, spans[i].end, 0);
	}
}

static void add_marker(struct thread_tables *tables, const char *name, int64_t category,
		       struct span span)
{
	struct column_table *markers = &tables->markers;

	column_table_set(markers, MARK_NAME, shared_tables_string(tables->shared, name));
	column_table_set(markers, MARK_CATEGORY, category);
	column_table_set(markers, MARK_PHASE, MARKER_PHASE_INTERVAL);
	column_table_set(markers, MARK_DATA, NO_VALUE);
	set_time(tables, markers, MARK_START, span.start);
	set_time(tables, markers, MARK_END, span.end);
	column_table_end_row(markers);
}

static const struct stack *stack_at(const struct thread_tables *tables, size_t index)
{
	return &tables->timeline->profile->stacks.items[tables->track->samples.items[index].stack];
}

/* Each wait, and each stretch under one set of labels, is a marker. */
static void add_markers(struct thread_tables *tables, const struct span *spans)
{
	SCOPED(buffer) name = { 0 };
	int64_t wait_start = spans[0].start, labels_start = spans[0].start;

	for (size_t i = 0; i < tables->track->samples.count; i++) {
		const struct stack *stack = stack_at(tables, i);
		bool is_last = i + 1 == tables->track->samples.count;
		const struct stack *next = stack_at(tables, is_last ? i : i + 1);
		int64_t next_start = is_last ? 0 : spans[i + 1].start;
		bool pauses = is_last || next_start > spans[i].end;

		if (pauses || next->state != stack->state || next->syscall != stack->syscall) {
			if (stack_is_waiting(stack)) {
				name.size = 0;
				stack_describe_wait(stack, &name);
				add_marker(tables, buffer_text(&name), wait_category(stack),
					   (struct span){ wait_start, spans[i].end });
			}
			wait_start = next_start;
		}
		if (pauses || next->labels != stack->labels) {
			if (stack->labels) {
				name.size = 0;
				label_set_describe(stack->labels, &name);
				add_marker(tables, buffer_text(&name), CATEGORY_LABEL,
					   (struct span){ labels_start, spans[i].end });
			}
			labels_start = next_start;
		}
	}
}

static const char *weight_type(const struct profile *profile)
{
	if (profile_weighs_time(profile))
		return "tracing-ms";
	return header_weighs_bytes(&profile->header) ? "bytes" : "samples";
}

static struct error *write_thread(struct thread_tables *tables, const struct track_name *name,
				  struct output *output)
{
	AUTO_FREE struct span *spans = lay_out(tables->timeline, tables->track, tables->axis);
	struct buffer *json = &output->buffer;

	add_samples(tables, spans);
	add_markers(tables, spans);
	json_open(json_new_line(json), NULL, '{');
	json_add_text(json, "name", name->thread);
	json_add_text(json, "processName", name->process);
	json_add_format(json, "pid", "\"%" PRIu32 "\"", name->pid);
	json_add_count(json, "tid", name->tid);
	json_add_bool(json, "isMainThread", name->is_main);
	json_add_format(json, NULL,
			"\"processType\":\"default\",\"processStartupTime\":0,"
			"\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
			"\"pausedRanges\":[]");
	json_open(json_new_line(json), "samples", '{');
	json_add_text(json, "weightType", weight_type(tables->timeline->profile));
	TRY(column_table_write(&tables->samples, output));
	json_open(json_new_line(json), "markers", '{');
	TRY(column_table_write(&tables->markers, output));
	json_close(json, "}");
	return NULL;
}

struct error *write_threads(const struct timeline *timeline, const struct time_axis *axis,
			    struct shared_tables *shared, struct output *output)
{
	SCOPED(arena) arena = { 0 };
	const struct track_name *names = timeline_name_tracks(timeline, &arena);
	/* CPU time sets the height of a track. In a wall profile it would flatten the waits. */
	bool is_cpu_time = timeline->profile->header.mode == MODE_CPU &&
			   profile_weighs_time(timeline->profile);

	json_open(json_new_line(&output->buffer), "threads", '[');
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		SCOPED(thread_tables) tables = {
			timeline,
			&timeline->tracks.items[i],
			axis,
			shared,
			.samples.names = is_cpu_time ? cpu_sample_columns : sample_columns,
			.markers.names = marker_columns,
		};

		TRY(write_thread(&tables, &names[i], output));
	}
	json_close(&output->buffer, "]");
	return NULL;
}
