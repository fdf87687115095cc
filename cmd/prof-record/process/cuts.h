/* Why stacks did not reach their root, counted for the closing summary. A zeroed tally is empty. */
#pragma once

#include "prof-record/process/binary.h"

enum { CUT_MAX_CAUSES = 64 };

struct cut_cause {
	uint64_t key;
	uint64_t count;
	char *explanation;
};

struct cut_tally {
	uint64_t stacks; /* whole or not */
	struct cut_cause causes[CUT_MAX_CAUSES];
	size_t cause_count;
};

enum cut_reason {
	CUT_NONE,
	CUT_BY_COPY,
	CUT_BY_LIVE_STACK,
	CUT_BY_DEPTH,
	CUT_BY_FOREIGN_CODE,
	CUT_BY_UNKNOWN_CODE,
	CUT_BY_GENERATED_CODE,
	CUT_BY_CHAIN,
	CUT_BY_MISSING_FILE, /* these two concern a binary */
	CUT_BY_MISSING_RULE,
};

void cut_tally_deinit(struct cut_tally *tally);

/* Counts a stack. `binary` is that of its outermost frame, or NULL. */
void cut_tally_add(struct cut_tally *tally, enum cut_reason reason, const struct binary *binary);

/* Tells the commonest causes, each with its remedy. */
void cut_tally_summarize(const struct cut_tally *tally,
			 void (*notice)(const char *format, ...) PRINTF_LIKE(1));
