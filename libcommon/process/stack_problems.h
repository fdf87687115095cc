/* Explains what is wrong with stacks, for the closing summary. A zeroed tally is empty. */
#pragma once

#include "base/error.h"
#include "observation/observation.h"
#include "unwind/walk.h"

enum { MAX_FLAW_CAUSES = 64 };

struct flaw_cause {
	uint64_t key;
	uint64_t weight;
	bool is_about_names;
	char *explanation; /* what follows "N% of the profile" */
};

/* What one stack lacks. If all are NULL, it is whole and exact. */
struct stack_flaws {
	struct flaw_cause *cut;
	struct flaw_cause *script; /* its script frames are approximate, or missed */
	struct flaw_cause *detail; /* they are right, but the runtime keeps no lines for them */
	struct flaw_cause *names;  /* it has generated code without a name */
};

/* Problems that have no share of the profile. The summary has at most one line for each. */
enum note {
	NOTE_UNREAD_RUNTIME,
	NOTE_REFUSED_MAP,
	NOTE_UNSHOWN_TASKS,
	NOTE_UNREADABLE_TASKS,
	NOTE_COUNT,
};

struct stack_problems {
	uint64_t weight; /* of all samples, flawed or not */
	struct flaw_cause causes[MAX_FLAW_CAUSES];
	size_t cause_count;
	char *notes[NOTE_COUNT];
};

struct process;

void stack_problems_deinit(struct stack_problems *tally);

/* The cause whose explanation is made of these texts, up to the first NULL. */
struct flaw_cause *stack_problems_find(struct stack_problems *tally, const char *text, ...)
	__attribute__((sentinel));

/* The cause "is cut `where`". The text must be static: for speed, it is known by its address. */
struct flaw_cause *stack_problems_cut(struct stack_problems *tally, const char *where);
extern const char cut_in_script[], cut_in_live_stack[];

/* Why a walk has not reached the root. `has_script` if a runtime's frames are joined to it. */
struct flaw_cause *stack_problems_of_walk(struct stack_problems *tally, const struct walk *walk,
					  const struct observed_sample *seen,
					  const struct process *process, bool has_script);

/* Why code that the process has generated has no name. */
struct flaw_cause *stack_problems_nameless(struct stack_problems *tally,
					   const struct process *process);

/* Why a stack has the root `marker`, which is MARKER_APPROXIMATE or MARKER_SCRIPT_MISSED. */
struct flaw_cause *stack_problems_script(struct stack_problems *tally, const char *marker,
					 enum late_cause late);

/* Sets a note, unless it has been set before. */
void stack_problems_note(struct stack_problems *tally, enum note note, const char *format, ...)
	PRINTF_LIKE(3);

/* A `weight` of -1 takes back a charge of 1. */
void stack_problems_charge(struct stack_problems *tally, struct stack_flaws flaws, int64_t weight);

/* Tells the commonest causes, each with its share of `whole` and its remedy, and then the notes. */
void stack_problems_summarize(const struct stack_problems *tally, const char *whole,
			      void (*notice)(const char *format, ...) PRINTF_LIKE(1));
