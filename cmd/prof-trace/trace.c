#include "trace.h"

#include "base/json_writer.h"
#include "base/quantity.h"
#include "profile/summary.h"
#include "slices.h"

/* How many nanoseconds of the axis stand for one unit of a weight that is not time. */
enum { OTHER_UNIT_SCALE = 1000 };

static bool has_real_times(const struct timeline *timeline)
{
	return timeline->timed && profile_weighs_time(timeline->profile);
}

char *describe_axis(const struct timeline *timeline)
{
	SCOPED(buffer) text = { 0 };

	if (has_real_times(timeline) || timeline->tracks.count == 0)
		return NULL;
	if (profile_weighs_time(timeline->profile))
		return text_copy("the input has no times, so its samples stand end to end");
	buffer_add_text(&text, "samples stand end to end, with a microsecond for ");
	quantity_add_weight(&text, 1, timeline->profile->header.unit);
	return buffer_take_text(&text);
}

/* Leaves out a text that is NULL or empty. */
static void add_fact(struct buffer *json, const char *key, const char *text)
{
	if (text && *text)
		json_add_text(json, key, text);
}

static void add_facts(struct buffer *json, const struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	AUTO_FREE char *axis = describe_axis(timeline);
	SCOPED(buffer) totals = { 0 };
	SCOPED(buffer) gaps = { 0 };

	profile_describe_totals(profile, &totals);
	profile_describe_gaps(profile, &gaps);
	json_open(json_new_line(json), "otherData", '{');
	add_fact(json, "version", "profpipe " PROFPIPE_VERSION);
	add_fact(json, "command", profile->header.command);
	add_fact(json, "host", profile->header.host);
	add_fact(json, "totals", buffer_text(&totals));
	add_fact(json, "gaps", buffer_text(&gaps));
	add_fact(json, "axis", axis);
	json_close(json, "}");
}

static void add_name(struct buffer *json, const struct track_name *track, const char *kind,
		     const char *name)
{
	open_trace_event(json, track, 'M');
	json_add_text(json, "name", kind);
	json_open(json, "args", '{');
	json_add_text(json, "name", name);
	json_close(json, "}}");
}

static void add_names(struct buffer *json, const struct track_name *names, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || names[i].pid != names[i - 1].pid)
			add_name(json, &names[i], "process_name", names[i].process);
		add_name(json, &names[i], "thread_name", names[i].thread);
	}
}

static struct error *write_track(struct slice_writer *writer, const struct timeline *timeline,
				 const struct timeline_track *track, int64_t origin,
				 struct output *output)
{
	double scale = profile_weighs_time(timeline->profile) ? 1 : OTHER_UNIT_SCALE;
	AUTO_FREE struct span *spans = has_real_times(timeline) ? spans_in_time(timeline, track) :
								  spans_end_to_end(track, scale);

	for (size_t i = 0; i < track->samples.count; i++) {
		slice_writer_add(writer,
				 &timeline->profile->stacks.items[track->samples.items[i].stack],
				 (struct span){ spans[i].start - origin, spans[i].end - origin });
		TRY(output_drain(output));
	}
	slice_writer_end(writer);
	return NULL;
}

struct error *write_trace(const struct timeline *timeline, struct output *output)
{
	struct buffer *json = &output->buffer;
	SCOPED(arena) arena = { 0 };
	const struct track_name *names = timeline_name_tracks(timeline, &arena);
	SCOPED(slice_writer) writer = { .json = json };
	int64_t origin = has_real_times(timeline) ? spans_origin(timeline) : 0;

	json_open(json, NULL, '{');
	json_open(json, "traceEvents", '[');
	add_names(json, names, timeline->tracks.count);
	for (size_t i = 0; i < timeline->tracks.count; i++) {
		writer.track = &names[i];
		TRY(write_track(&writer, timeline, &timeline->tracks.items[i], origin, output));
	}
	json_close(json, "\n]");
	json_add_text(json, "displayTimeUnit", "ms");
	add_facts(json, timeline);
	json_close(json, "}\n");
	return NULL;
}
