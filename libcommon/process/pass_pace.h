/*
 * Spaces the passes over goroutines and asyncio tasks so that they take 1% of a CPU. A burst of
 * tasks may overdraw that for a while, or one costly pass would hide the seconds after it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is ready. All of its times but `last_pass` and `longest` are CPU time. */
struct pass_pace {
	uint64_t passes_with_tasks;
	int64_t usual_cost;
	int64_t overdraft;
	int64_t last_pass;
	int64_t longest; /* of the intervals that the overdraft has forced; or 0 */
};

/* Takes in a pass that began at `now`, and returns the mean interval until the next. */
int64_t pass_pace_interval(struct pass_pace *pace, int64_t now, int64_t cost, bool has_found_tasks);
