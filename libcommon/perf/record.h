/* The records that the recorder asks the kernel for, and how to read them. */
#pragma once

#include <linux/perf_event.h>

#include "process/observation.h"

/* What every record has. The thread is the one that was on the CPU. */
struct perf_record {
	uint32_t type;
	uint16_t misc;
	int32_t pid;
	int32_t tid;
	int64_t time;
	uint64_t event_id; /* of the event that was opened, even if a copy of it wrote the record */
	struct cursor body; /* the rest */
};

/* The value for perf_event_attr.sample_type that the functions below expect. */
#define PERF_RECORD_FIELDS \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN | \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Reads a whole record, from its header on. Returns false if it is malformed. */
bool perf_record_parse(struct cursor bytes, struct perf_record *record);

/* What the record tells the process model, or NULL. A sample gets `weight`. */
struct observation *perf_record_observe(const struct perf_record *record, uint64_t weight);
