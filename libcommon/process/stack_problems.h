/* What stacks have lacked, a root or names, for the closing summary. A zeroed tally is empty. */
#pragma once

#include "process/binary.h"
#include "process/jit_advice.h"

enum { MAX_FLAW_CAUSES = 64 };

struct flaw_cause {
	uint64_t key;
	uint64_t weight;
	bool is_about_names;
	char *explanation; /* what follows "N% of the profile" */
};

/* What one stack lacks. Zeroed, it is whole and exact. */
struct stack_flaws {
	struct flaw_cause *cut;
	struct flaw_cause *script; /* its script frames are approximate, coarse, or missed */
	struct flaw_cause *names;  /* it has generated code without a name */
};

struct stack_problems {
	uint64_t weight; /* of all samples, flawed or not */
	struct flaw_cause causes[MAX_FLAW_CAUSES];
	size_t cause_count;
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
	CUT_BY_SYSTEM_STACK,
	CUT_BY_CHAIN,
	CUT_BY_FRAMELESS_LEAF,
	CUT_BY_BRANCH_STACK,
	CUT_BY_VARIABLE_FRAME,
	CUT_BY_MISSING_FILE, /* these two concern a binary */
	CUT_BY_MISSING_RULE,
};

void stack_problems_deinit(struct stack_problems *tally);

/* NULL for CUT_NONE. `binary` is that of the stack's outermost frame, or NULL. */
struct flaw_cause *stack_problems_cut(struct stack_problems *tally, enum cut_reason reason,
				      const struct binary *binary, const struct process *process);

/* The cause of generated code without a name. */
struct flaw_cause *stack_problems_nameless(struct stack_problems *tally,
					   const struct process *process);

/* The cause of a root `marker`, which is MARKER_APPROXIMATE or MARKER_SCRIPT_MISSED. */
struct flaw_cause *stack_problems_script(struct stack_problems *tally, const char *marker,
					 enum late_cause late);

/* The cause that a runtime has put into words itself. */
struct flaw_cause *stack_problems_shortfall(struct stack_problems *tally, const char *explanation);

void stack_problems_charge(struct stack_problems *tally, struct stack_flaws flaws, uint64_t weight);

/* Tells the commonest causes, each with its share and its remedy. */
void stack_problems_summarize(const struct stack_problems *tally,
			      void (*notice)(const char *format, ...) PRINTF_LIKE(1));
