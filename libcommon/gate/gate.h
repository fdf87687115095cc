/* The regression gate: runs go in, and a verdict with its findings comes out. See prof-diff(1). */
#pragma once

#include "gate/run_checks.h"

/* The defaults of struct gate_method, as percentages. */
#define GATE_THRESHOLD 5
#define GATE_FLOOR 1
#define GATE_NOISE 3

struct gate {
	struct gate_method method;
	struct gate_result result;
	/* For the user to set before the first run. */
	uint64_t rate;	 /* of input that has only numbers of samples; 0 if unknown */
	bool needs_time; /* whether such input is of no use without a rate */
	/* The rest is the gate's own. */
	struct run_set set;
	struct function_matcher matcher;
	LIST_OF(struct packed_run) waiting; /* for each run of the set */
	struct catalog catalog;
	struct header first; /* what the first run with samples measures */
	const char *first_path;
	struct run_checks checks;
};

void gate_init(struct gate *gate, const struct gate_method *method);
void gate_deinit(struct gate *gate);

/*
 * Adds a file as a run, or each file of a folder, with the --from and --event of `inputs`. A run
 * that cannot be compared with the others is an error; one that is empty, partial or failed is a
 * doubt in the result.
 */
MUST_CHECK struct error *gate_read_side(struct gate *gate, enum side side, const char *path,
					const struct inputs *inputs);

/* Compares the sides, if both have runs, and checks that there is enough to go by. */
void gate_conclude(struct gate *gate);

/*
 * Initializes the gate with the defaults, and compares two profiles that have been read, as one run
 * a side. Call gate_deinit() afterwards, also after an error.
 */
MUST_CHECK struct error *gate_compare_profiles(struct gate *gate, const struct profile *base,
					       const struct profile *new, bool shares);
