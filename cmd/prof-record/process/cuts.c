#include "prof-record/process/cuts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"

enum {
	MAX_CAUSES_TOLD = 5,
	RARE = 200, /* a cause that cuts fewer than one stack in so many is not worth a line */
};

void cut_tally_deinit(struct cut_tally *tally)
{
	for (size_t i = 0; i < tally->cause_count; i++)
		free(tally->causes[i].explanation);
}

static char *explain(enum cut_reason reason, const struct binary *binary)
{
	static const char *const explanations[] = {
		[CUT_BY_COPY] = "where the kernel's copy of the stack ends; --deep reads on",
		[CUT_BY_LIVE_STACK] =
			"because the rest had changed by the time it was read, or was out of reach",
		[CUT_BY_DEPTH] = "at the limit of 16,000 frames",
		[CUT_BY_FOREIGN_CODE] = "to one frame: only 64-bit x86 programs can be unwound",
		[CUT_BY_UNKNOWN_CODE] = "because the thread was not in any code known to be mapped",
		[CUT_BY_GENERATED_CODE] =
			"in generated code; have the runtime keep frame pointers, "
			"as java -XX:+PreserveFramePointer does",
		[CUT_BY_CHAIN] = "where frame pointers end; leave out --unwind fp, or build with "
				 "-fno-omit-frame-pointer",
	};

	if (reason == CUT_BY_MISSING_FILE)
		return text_format("for want of a file (%s); record as root, or restart the target",
				   binary->failure->message);
	if (reason == CUT_BY_MISSING_RULE)
		return text_format("in %s, where call frame information is missing or wrong; build "
				   "it with -fasynchronous-unwind-tables",
				   binary->elf->name);
	return text_copy(explanations[reason]);
}

/* With no room left, a new cause takes the place of the rarest. */
static struct cut_cause *make_room(struct cut_tally *tally)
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

void cut_tally_add(struct cut_tally *tally, enum cut_reason reason, const struct binary *binary)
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

static int compare_counts(const void *first, const void *second)
{
	const struct cut_cause *left = first;
	const struct cut_cause *right = second;

	return (left->count < right->count) - (left->count > right->count);
}

void cut_tally_summarize(const struct cut_tally *tally,
			 void (*notice)(const char *format, ...) PRINTF_LIKE(1))
{
	struct cut_tally sorted = *tally;

	qsort(sorted.causes, sorted.cause_count, sizeof(*sorted.causes), compare_counts);
	for (size_t i = 0; i < sorted.cause_count && i < MAX_CAUSES_TOLD; i++) {
		const struct cut_cause *cause = &sorted.causes[i];

		if (cause->count * RARE >= tally->stacks)
			notice("%" PRIu64 " %s cut %s", cause->count,
			       cause->count == 1 ? "stack was" : "stacks were", cause->explanation);
	}
}
