#include "process/stack_problems.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"

enum {
	MAX_CAUSES_TOLD = 5,
	RARE = 200, /* a cause that cuts fewer than one stack in so many is not worth a line */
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
			"because the rest had changed by the time it was read, or was out of reach",
		[CUT_BY_DEPTH] = "at the limit of 16,000 frames",
		[CUT_BY_FOREIGN_CODE] =
			"to one frame: a 32-bit or foreign program cannot be unwound; "
			"build it for x86-64 or aarch64",
		[CUT_BY_UNKNOWN_CODE] = "because the thread was not in any code known to be mapped",
		[CUT_BY_GENERATED_CODE] =
			"in generated code; have the runtime keep frame pointers, "
			"as java -XX:+PreserveFramePointer does",
		[CUT_BY_SCRIPT] = "where the runtime's frames could not be followed",
		[CUT_BY_CONTEXT_CHANGE] =
			"where the thread changes stacks, as in Go's runtime, longjmp(), an exception or the return from a signal",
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

/* With no room left, a new cause takes the place of the rarest. */
static struct cut_cause *make_room(struct stack_problems *tally)
{
	struct cut_cause *rarest = &tally->causes[0];

	if (tally->cause_count < CUT_MAX_CAUSES)
		return &tally->causes[tally->cause_count++];
	for (size_t i = 1; i < tally->cause_count; i++)
		if (tally->causes[i].count < rarest->count)
			rarest = &tally->causes[i];
	free(rarest->explanation);
	return rarest;
}

void stack_problems_add_stack(struct stack_problems *tally, enum cut_reason reason,
			      const struct binary *binary)
{
	tally->stacks++;
	if (reason == CUT_NONE)
		return;

	const char *path = reason >= CUT_BY_MISSING_FILE ? binary->origin->mapping.path : NULL;
	uint64_t key = hash_text(reason, path);
	for (size_t i = 0; i < tally->cause_count; i++) {
		if (tally->causes[i].key == key) {
			tally->causes[i].count++;
			return;
		}
	}
	*make_room(tally) = (struct cut_cause){ key, 1, explain(reason, binary) };
}

void stack_problems_add_nameless(struct stack_problems *tally, const struct error *refusal)
{
	tally->nameless++;
	if (refusal && !tally->map_refusal)
		tally->map_refusal = text_copy(refusal->message);
}

static int compare_counts(const void *first, const void *second)
{
	const struct cut_cause *left = first;
	const struct cut_cause *right = second;

	return (left->count < right->count) - (left->count > right->count);
}

void stack_problems_summarize(const struct stack_problems *tally,
			      void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	struct stack_problems sorted = *tally;

	qsort(sorted.causes, sorted.cause_count, sizeof(*sorted.causes), compare_counts);
	for (size_t i = 0; i < sorted.cause_count && i < MAX_CAUSES_TOLD; i++) {
		const struct cut_cause *cause = &sorted.causes[i];

		if (cause->count * RARE >= tally->stacks)
			notice("%" PRIu64 " %s cut %s", cause->count,
			       cause->count == 1 ? "stack was" : "stacks were", cause->explanation);
	}
	if (tally->unread_runtime)
		notice("%s", tally->unread_runtime);
	if (tally->map_refusal)
		notice("generated code has no names: did not use %s", tally->map_refusal);
	else if (tally->nameless * RARE_WITHOUT_NAME > tally->stacks)
		notice("%" PRIu64
		       " stacks have generated code without a name; use --lang auto, or have the runtime "
		       "write a perf map, with node --perf-basic-prof or jcmd PID Compiler.perfmap",
		       tally->nameless);
}
