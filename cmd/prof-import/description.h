/* What a perf.data says about its recording, besides the records: events, machine and build ids. */
#pragma once

#include "base/dictionary.h"
#include "perf/record.h"

enum { PERF_BUILD_ID_SIZE = 20, MAX_EVENTS = 4096 };

/* Some types of the records that perf adds to the kernel's. */
enum { RECORD_FIRST_OF_PERF = 64, RECORD_ATTRIBUTES = 64, RECORD_FINISHED_ROUND = 68 };

static inline uint32_t record_type(struct cursor record)
{
	return cursor_u32(&record);
}

struct recorded_event {
	const char *name;
	struct perf_event_attr attributes;
	struct perf_layout layout; /* but for its `arch` */

	/* The rest is for event_choice.h. */
	const char *unique_name; /* as `name`, but a second "cycles" is "cycles#2" */
	bool is_taken;
	uint64_t samples;
	uint64_t lost;
	/* What full rings had no room for is told as it happens, and once more at the end. */
	uint64_t lost_by_records;
	uint64_t lost_by_totals;
};

struct recorded_build_id {
	uint8_t bytes[PERF_BUILD_ID_SIZE];
	size_t size; /* 0 if two files of one name were used */
};

/* A zeroed description is empty. Texts are NULL if unknown. */
struct description {
	LIST_OF(struct recorded_event) events;
	struct table events_by_id;   /* their index, plus 1 */
	struct dictionary build_ids; /* by path */
	struct arena arena;
	const char *host;
	const char *release;
	const char *arch;
	const char *command;
	bool has_hardware_trace;
	char *folder;	    /* that has the file, with its closing slash; NULL for standard input */
	int64_t written_at; /* the file's last change, since the epoch; 0 for a pipe */
};

void description_deinit(struct description *description);

/* Takes a perf_event_attr, and the ids by which records refer to it. */
MUST_CHECK struct error *description_add_event(struct description *description,
					       struct cursor attributes, struct cursor ids);

/* Takes a feature section. Those that are damaged or of no use are passed over. */
void description_add_feature(struct description *description, uint64_t feature,
			     struct cursor bytes);

/* Takes one of the records that perf adds to the kernel's; in a pipe they replace the sections. */
MUST_CHECK struct error *description_add_record(struct description *description,
						struct cursor record);

/* NULL if no event has that id. */
struct recorded_event *description_find_event(const struct description *description, uint64_t id);

/* Parses a record of the kernel's, and returns the event that wrote it. NULL if it is malformed. */
struct recorded_event *description_parse(const struct description *description, struct cursor bytes,
					 struct perf_record *record);

/* Whether the recording was made on this machine, under this release, or does not say. */
bool description_is_of_this_kernel(const struct description *description);

/* NULL if none is known. */
const struct recorded_build_id *description_find_build_id(const struct description *description,
							  const char *path);
