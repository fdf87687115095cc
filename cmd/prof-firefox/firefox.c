/*
 * The viewer draws a sample from its time until the next one's. So a sample is stamped with the
 * start of its span, and one without a stack ends each run of them.
 */
#include "firefox.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "profile/spans.h"
#include "profile/summary.h"
#include "profile/track_names.h"
#include "shared.h"

/* The first version in which threads share their tables. The viewer upgrades it as it loads. */
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

/* A long wait is cut into samples, so that a range within it gets its share of the weight. */
enum { MOST_CUTS_A_THREAD = 1000 };

enum { MARKER_PHASE_INTERVAL = 1 };

static const struct column_layout marker_layout = {
	"markers",
	{ "name", "category", "phase", "data", "startTime", "endTime" },
	{ [4] = AS_MILLISECONDS, AS_MILLISECONDS },
};

/* How the samples of a timeline are placed on the viewer's axis. All are in nanoseconds. */
struct time_axis {
	int64_t origin;	  /* the time of the timeline that is 0 on the axis */
	int64_t end;	  /* on the axis */
	int64_t interval; /* the usual time between samples; above 0 */
	double scale;	  /* if samples have no times: how long one unit of weight is drawn */
};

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

static struct time_axis time_axis_of(const struct timeline *timeline)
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

		axis.origin = MIN(axis.origin, spans[0].start);
		axis.end = MAX(axis.end, spans[track->samples.count - 1].end);
	}
	axis.end -= axis.origin;
	return axis;
}

/* The CPU time of a sample is what has been used since the one before. */
static void add_sample(struct thread_tables *tables, int64_t stack, int64_t time, uint64_t weight)
{
	COLUMN_TABLE_ADD(&tables->samples, stack, time - tables->axis->origin, (int64_t)weight,
			 (int64_t)tables->previous_weight);
	tables->previous_weight = weight;
}

static void add_samples(struct thread_tables *tables, const struct span *spans)
{
	const struct timeline_track *track = tables->track;
	size_t count = track->samples.count;
	bool can_cut = tables->timeline->timed && profile_weighs_time(tables->timeline->profile);
	int64_t piece = (spans[count - 1].end - spans[0].start) / MOST_CUTS_A_THREAD;

	piece = MAX(piece, tables->axis->interval);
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
	int64_t origin = tables->axis->origin;

	COLUMN_TABLE_ADD(&tables->markers, shared_tables_string(tables->shared, name), category,
			 MARKER_PHASE_INTERVAL, NO_VALUE, span.start - origin, span.end - origin);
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
	TRY(column_table_write(&tables->samples, output));
	json_add_text(json, "weightType", weight_type(tables->timeline->profile));
	json_close(json, "}");
	TRY(column_table_write(&tables->markers, output));
	json_close(json, "}}");
	return NULL;
}

static struct error *write_threads(const struct timeline *timeline, const struct time_axis *axis,
				   struct shared_tables *shared, struct output *output)
{
	SCOPED(arena) arena = { 0 };
	const struct track_name *names = timeline_name_tracks(timeline, &arena);
	bool is_time = profile_weighs_time(timeline->profile);
	/* CPU time sets the height of a track. In a wall profile it would flatten the waits. */
	bool is_cpu_time = is_time && timeline->profile->header.mode == MODE_CPU;
	const struct column_layout sample_layout = {
		"samples",
		{ "stack", "time", "weight", is_cpu_time ? "threadCPUDelta" : NULL },
		{ AS_NUMBER, AS_MILLISECONDS, is_time ? AS_MILLISECONDS : AS_UNSIGNED,
		  AS_UNSIGNED },
	};

	json_open(json_new_line(&output->buffer), "threads", '[');
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		SCOPED(thread_tables) tables = {
			timeline,
			&timeline->tracks.items[i],
			axis,
			shared,
			.samples.layout = &sample_layout,
			.markers.layout = &marker_layout,
		};

		TRY(write_thread(&tables, &names[i], output));
	}
	json_close(&output->buffer, "]");
	return NULL;
}

static void add_time(struct buffer *json, const char *key, int64_t time)
{
	add_scaled_time(json_add_key(json, key), time > 0 ? (uint64_t)time : 0,
			MILLISECOND_DECIMALS);
}

/* What the viewer shows under "Profile Info". */
static void add_facts(struct buffer *json, const struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	SCOPED(buffer) totals = { 0 };
	SCOPED(buffer) gaps = { 0 };

	profile_describe_totals(profile, &totals);
	profile_describe_gaps(profile, &gaps);

	const char *const facts[][2] = {
		{ "Totals", buffer_text(&totals) },
		{ "Unit of weight", profile->header.unit },
		{ "Gaps", buffer_text(&gaps) },
		{ "Host", profile->header.host },
		{ "Times", timeline->timed ? NULL : "unknown: samples stand end to end" },
	};
	json_open(json_new_line(json), "extra", '[');
	json_open(json, NULL, '{');
	json_add_text(json, "label", "profpipe");
	json_open(json, "entries", '[');
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		if (!facts[i][1] || !*facts[i][1])
			continue;
		json_open(json, NULL, '{');
		json_add_text(json, "label", facts[i][0]);
		json_add_text(json, "format", "string");
		json_add_text(json, "value", facts[i][1]);
		json_close(json, "}");
	}
	json_close(json, "]}]");
}

static void add_meta(struct buffer *json, const struct timeline *timeline,
		     const struct time_axis *axis)
{
	const struct header *header = &timeline->profile->header;
	int64_t wall_origin = timeline->tracks.count ? timeline->tracks.items[0].wall_origin : 0;

	/* Since the names are final, the viewer has no reason to ask a symbol server. */
	buffer_printf(
		json,
		"\"meta\":{\"preprocessedProfileVersion\":%d,\"version\":%d,"
		"\"importedFrom\":\"profpipe " PROFPIPE_VERSION "\",\"processType\":0,"
		"\"stackwalk\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
		"\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],"
		"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}",
		PROCESSED_VERSION, GECKO_VERSION);
	json_add_text(json, "product", header->command ?: "profile");
	add_time(json, "interval", axis->interval);
	add_time(json, "startTime", wall_origin ? time_add(wall_origin, axis->origin) : 0);
	add_time(json, "profilingStartTime", 0);
	add_time(json, "profilingEndTime", axis->end);
	add_categories(json);
	add_facts(json, timeline);
	json_close(json, "}");
}

struct error *write_firefox(const struct timeline *timeline, struct output *output)
{
	struct buffer *json = &output->buffer;
	struct time_axis axis = time_axis_of(timeline);
	SCOPED(shared_tables) shared = { 0 };

	shared_tables_init(&shared, timeline->profile);
	json_open(json, NULL, '{');
	add_meta(json, timeline, &axis);
	TRY(write_threads(timeline, &axis, &shared, output));
	TRY(shared_tables_write(&shared, output));
	json_close(json, "}\n");
	return NULL;
}
