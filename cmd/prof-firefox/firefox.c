#include "firefox.h"

#include "base/json_writer.h"
#include "profile/spans.h"
#include "profile/summary.h"
#include "threads.h"

/* The first version in which threads share their tables. The viewer upgrades it as it loads. */
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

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
