#include "process/stack_problems.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"

enum {
	MAX_CAUSES_TOLD = 5,
	RARE = 200, /* a cause of less than one part in so many is not worth a line */
	RARE_WITHOUT_NAME = 20,
};

void stack_problems_deinit(struct stack_problems *tally)
{
	for (size_t i = 0; i < tally->cause_count; i++)
		free(tally->causes[i].explanation);
	free(tally->map_refusal);
	free(tally->unread_runtime);
}

static char *explain(enum cut_reason reason, const struct binary *binary)
{
	static const char *const explanations[] = {
		[CUT_BY_COPY] =
			"where the kernel's copy of the stack ends; prof-record --deep reads on",
		[CUT_BY_LIVE_STACK] =
			"because the rest could not be read while the thread lay still",
		[CUT_BY_DEPTH] = "at the limit of 16,000 frames",
		[CUT_BY_FOREIGN_CODE] =
			"to one frame: a 32-bit or foreign program cannot be unwound; "
			"build it for x86-64 or aarch64",
		[CUT_BY_UNKNOWN_CODE] = "because the thread was not in any code known to be mapped",
		[CUT_BY_GENERATED_CODE] = "in generated code without frame pointers",
		[CUT_BY_SCRIPT] = "where the runtime's frames could not be followed",
		[CUT_BY_CONTEXT_CHANGE] =
			"where the thread changes stacks, as in Go's runtime, longjmp(), an exception or the return from a signal",
		[CUT_BY_SYSTEM_STACK] =
			"on Go's system stack; prof-record --lang auto finds the goroutine",
		[CUT_BY_CHAIN] = "where frame pointers end; build with -fno-omit-frame-pointer, "
				 "or record without fp (in perf, with --call-graph dwarf)",
		[CUT_BY_FRAMELESS_LEAF] =
			"above the running function, which had no frame that leads "
			"to its caller; perf record --call-graph dwarf finds that",
		[CUT_BY_BRANCH_STACK] = "where the processor's record of calls ends; "
					"perf record --call-graph dwarf goes further",
		[CUT_BY_VARIABLE_FRAME] = "at a frame of variable size, which cannot be measured "
					  "while its thread is blocked",
	};

	if (reason == CUT_BY_MISSING_FILE)
		return text_format("for want of a file (%s); %s", binary->failure->message,
				   binary->failure->remedy);
	if (reason == CUT_BY_MISSING_RULE)
		return text_format("in %s, where call frame information is missing or wrong; build "
				   "it with -fasynchronous-unwind-tables",
				   binary->elf->name);
	return text_copy(explanations[reason]);
}

/* A new cause has no explanation yet. With no room left, it takes the place of the rarest. */
static struct flaw_cause *find_cause(struct stack_problems *tally, uint64_t key)
{
	struct flaw_cause *place = &tally->causes[0];

	for (struct flaw_cause *each = place; each < tally->causes + tally->cause_count; each++) {
		if (each->key == key)
			return each;
		if (each->weight < place->weight)
			place = each;
	}
	if (tally->cause_count < MAX_FLAW_CAUSES)
		place = &tally->causes[tally->cause_count++];
	free(place->explanation);
	*place = (struct flaw_cause){ .key = key };
	return place;
}

/* `remedy` may be NULL. */
static char *join_clauses(const char *subject, const char *fact, const char *remedy)
{
	return text_format("%s %s%s%s", subject, fact, remedy ? "; " : "", remedy ? remedy : "");
}

struct flaw_cause *stack_problems_cut(struct stack_problems *tally, enum cut_reason reason,
				      const struct binary *binary, const struct process *process)
{
	if (reason == CUT_NONE)
		return NULL;

	const char *path = reason >= CUT_BY_MISSING_FILE ? binary->origin->mapping.path : NULL;
	const char *remedy =
		reason == CUT_BY_GENERATED_CODE ? jit_advise_on_callers(process) : NULL;
	struct flaw_cause *cause = find_cause(tally, hash_text(reason, path ? path : remedy));

	if (!cause->explanation) {
		AUTO_FREE char *place = explain(reason, binary);

		cause->explanation = join_clauses("is cut", place, remedy);
	}
	return cause;
}

struct flaw_cause *stack_problems_nameless(struct stack_problems *tally,
					   const struct process *process)
{
	const char *remedy = jit_advise_on_names(process);
	struct flaw_cause *cause = find_cause(tally, hash_text(CUT_NONE, remedy));

	if (!cause->explanation)
		cause->explanation = join_clauses("has", "generated code without a name", remedy);
	cause->is_about_names = true;
	return cause;
}

struct flaw_cause *stack_problems_script(struct stack_problems *tally, const char *marker,
					 enum late_cause late)
{
	static const char *const explanations[LATE_CAUSE_COUNT] = {
		[LATE_NONE] = "the runtime had only just started, or its frames were unreadable; "
			      "a longer run has fewer",
		[LATE_NOT_PREEMPTED] = "the thread had moved on before the recorder got its CPU; "
				       "record on a less crowded machine",
		[LATE_REAL_TIME] = "the recorder does not preempt real-time threads; "
				   "--backend ptrace halts them",
		[LATE_OTHER_CPU] = "the thread ran on a CPU outside the recorder's cpuset; "
				   "start the recorder in one that has the target's CPUs",
		[LATE_DENIED] = "the recorder may not read the process's memory",
		[LATE_TASK_RAN] = "a task ran while it was read, as the busiest often do",
	};
	struct flaw_cause *cause = find_cause(tally, hash_text(late, marker));

	if (cause->explanation)
		return cause;

	const char *as_root = !geteuid()		 ? "" :
			      late == LATE_NOT_PREEMPTED ? ", or as root" :
			      late == LATE_DENIED	 ? "; record as root" :
							   "";

	cause->explanation = text_format("is marked %s: %s%s", marker, explanations[late], as_root);
	return cause;
}

struct flaw_cause *stack_problems_shortfall(struct stack_problems *tally, const char *explanation)
{
	struct flaw_cause *cause = find_cause(tally, hash_text(0, explanation));

	if (!cause->explanation)
		cause->explanation = text_copy(explanation);
	return cause;
}

void stack_problems_charge(struct stack_problems *tally, struct stack_flaws flaws, uint64_t weight)
{
	tally->weight += weight;
	if (flaws.cut)
		flaws.cut->weight += weight;
	if (flaws.script)
		flaws.script->weight += weight;
	if (flaws.names)
		flaws.names->weight += weight;
}

static int compare_weights(const void *first, const void *second)
{
	const struct flaw_cause *left = first;
	const struct flaw_cause *right = second;

	return (left->weight < right->weight) - (left->weight > right->weight);
}

static double percent_of(const struct stack_problems *tally, uint64_t weight)
{
	return 100 * (double)weight / (double)tally->weight;
}

void stack_problems_summarize(const struct stack_problems *tally,
			      void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	struct stack_problems sorted = *tally;

	qsort(sorted.causes, sorted.cause_count, sizeof(*sorted.causes), compare_weights);
	for (size_t i = 0; i < sorted.cause_count && i < MAX_CAUSES_TOLD; i++) {
		const struct flaw_cause *cause = &sorted.causes[i];
		uint64_t least = tally->weight / (cause->is_about_names ? RARE_WITHOUT_NAME : RARE);

		if (cause->weight && cause->weight >= least &&
		    !(cause->is_about_names && tally->map_refusal))
			notice("%.1f%% of the profile %s", percent_of(tally, cause->weight),
			       cause->explanation);
	}
	if (tally->unread_runtime)
		notice("%s", tally->unread_runtime);
	if (tally->map_refusal)
		notice("generated code has no names: did not use %s", tally->map_refusal);
}
