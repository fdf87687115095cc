/* What stacks have lacked, a root or names, for the closing summary. A zeroed tally is empty. */
#pragma once

#include "process/binary.h"

enum { CUT_MAX_CAUSES = 64 };

struct cut_cause {
	uint64_t key;
	uint64_t count;
	char *explanation;
};

struct stack_problems {
	uint64_t stacks; /* whole or not */
	struct cut_cause causes[CUT_MAX_CAUSES];
	size_t cause_count;
	uint64_t nameless;    /* stacks with generated code that has no name */
	char *map_refusal;    /* the first reason for not using a perf map */
	char *unread_runtime; /* a line about the first whose frames were not shown */
};

enum cut_reason {
	CUT_NONE,
	CUT_BY_COPY,
	CUT_BY_LIVE_STACK,
	CUT_BY_DEPTH,
	CUT_BY_FOREIGN_CODE,
	CUT_BY_UNKNOWN_CODE,
	CUT_BY_GENERATED_CODE,
	CUT_BY_SCRIPT,
	CUT_BY_CONTEXT_CHANGE,
	CUT_BY_CHAIN,
	CUT_BY_FRAMELESS_LEAF,
	CUT_BY_BRANCH_STACK,
	CUT_BY_VARIABLE_FRAME,
	CUT_BY_MISSING_FILE, /* these two concern a binary */
	CUT_BY_MISSING_RULE,
};

void stack_problems_deinit(struct stack_problems *tally);

/* Counts a stack. `binary` is that of its outermost frame, or NULL. */
void stack_problems_add_stack(struct stack_problems *tally, enum cut_reason reason,
			      const struct binary *binary);

/* Counts a stack with generated code that has no name. `refusal` may be NULL. */
void stack_problems_add_nameless(struct stack_problems *tally, const struct error *refusal);

/* Tells the commonest causes, each with its remedy. */
void stack_problems_summarize(const struct stack_problems *tally,
			      void (*notice)(const char *format, ...) PRINTF_LIKE(1));
