/* The kernel's perf records, from a ring or from a perf.data file. See perf_event_open(2). */
#pragma once

#include <linux/perf_event.h>

#include "observation/observation.h"

/* What decides where the fields of an event's records are: the same fields of perf_event_attr. */
struct perf_layout {
	const struct arch *arch;
	uint64_t sample_type;
	uint64_t read_format;
	uint64_t branch_sample_type;
	uint64_t sample_regs_user;
	uint64_t sample_regs_intr;
	bool sample_id_all;
};

/* What any record may have; the rest is 0. The thread is the one that was on the CPU. */
struct perf_record {
	uint32_t type;
	uint16_t misc;
	int32_t pid;
	int32_t tid;
	int64_t time;
	uint64_t event_id; /* of the event that was opened, even if a copy of it wrote the record */
	uint32_t cpu;
	uint64_t ip;	    /* of a sample */
	uint64_t period;    /* likewise */
	struct cursor body; /* what follows those */
};

/* Room for what perf_record_read_sample() finds, but for the stack, which stays in the record. */
struct perf_sample {
	struct observed_sample seen; /* points into the rest; its cause and weight are not set */
	struct cursor raw;	     /* of a tracepoint */
	struct registers registers;
	uint64_t chain[UINT16_MAX / sizeof(uint64_t)];
};

/* Reads a whole record, from its header on. Returns false if it is malformed. */
bool perf_record_parse(struct cursor bytes, const struct perf_layout *layout,
		       struct perf_record *record);

/* Reads the rest of a PERF_RECORD_SAMPLE. Returns false if it is malformed. */
bool perf_record_read_sample(const struct perf_record *record, const struct perf_layout *layout,
			     struct perf_sample *sample);

/* Reads a call chain, from its number of entries on, in place of the one that the sample has. */
void perf_sample_read_chain(struct perf_sample *sample, struct cursor *body);

/* The state into which the record of a switch has put its thread. */
enum thread_state perf_record_state(const struct perf_record *record);

/* What a record of a mapping, a name, a fork, an exit or a switch tells the model; else NULL. */
struct observation *perf_record_observe(const struct perf_record *record);

/* How many records a PERF_RECORD_LOST or PERF_RECORD_LOST_SAMPLES stands for; else 0. */
uint64_t perf_record_lost_count(const struct perf_record *record);
