#include "firefox.h"

#include "base/escape.h"
#include "profile/spans.h"
#include "profile/summary.h"
#include "threads.h"

/* The first version in which threads share their tables. The viewer upgrades it as it loads. */
enum { PROCESSED_VERSION = 60, GECKO_VERSION = 32 };

static void add_time(struct buffer *json, const char *key, int64_t time)
{
	buffer_printf(json, ",\"%s\":", key);
	add_scaled_time(json, time > 0 ? (uint64_t)time : 0, MILLISECOND_DECIMALS);
}

/* What the viewer shows under "Profile Info". */
static void add_facts(struct buffer *json, const struct timeline *timeline)
{
	const struct profile *profile = timeline->profile;
	SCOPED(buffer) totals = { 0 };
	SCOPED(buffer) gaps = { 0 };
	const char *separator = "";

	profile_describe_totals(profile, &totals);
	profile_describe_gaps(profile, &gaps);

	const char *const facts[][2] = {
		{ "Totals", buffer_text(&totals) },
		{ "Unit of weight", profile->header.unit },
		{ "Gaps", buffer_text(&gaps) },
		{ "Host", profile->header.host },
		{ "Times", timeline->timed ? NULL : "unknown: samples stand end to end" },
	};
	buffer_add_text(json, ",\n\"extra\":[{\"label\":\"profpipe\",\"entries\":[");
	for (size_t i = 0; i < COUNT_OF(facts); i++) {
		if (!facts[i][1] || !*facts[i][1])
			continue;
		buffer_printf(json,
			      "%s{\"label\":\"%s\",\"format\":\"string\",\"value\":", separator,
			      facts[i][0]);
		escape_json(json, facts[i][1]);
		buffer_add_byte(json, '}');
		separator = ",";
	}
	buffer_add_text(json, "]}]");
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
		"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},"
		"\n\"product\":",
		PROCESSED_VERSION, GECKO_VERSION);
	escape_json(json, header->command ? header->command : "profile");
	add_time(json, "interval", axis->interval);
	add_time(json, "startTime", wall_origin ? time_add(wall_origin, axis->origin) : 0);
	add_time(json, "profilingStartTime", 0);
	add_time(json, "profilingEndTime", axis->end);
	buffer_add_text(json, ",\n\"categories\":");
	add_categories(json);
	add_facts(json, timeline);
	buffer_add_byte(json, '}');
}

struct error *write_firefox(const struct timeline *timeline, const struct firefox_options *options,
			    struct output *output)
{
	struct buffer *json = &output->buffer;
	struct time_axis axis = time_axis_of(timeline);
	SCOPED(shared_tables) shared = { 0 };

	shared_tables_init(&shared, timeline->profile, options->short_names);
	buffer_add_byte(json, '{');
	add_meta(json, timeline, &axis);
	buffer_add_text(json, ",\n");
	TRY(write_threads(timeline, &axis, &shared, output));
	buffer_add_text(json, ",\n");
	TRY(shared_tables_write(&shared, output));
	buffer_add_text(json, "}\n");
	return NULL;
}
