/* What prof-top is asked to show. */
#pragma once

#include "profile/trimmer.h"
#include "stream/wait_labels.h"

/* Both are in the order of their options' words. */
enum grouping {
	BY_FUNCTION,
	BY_LINE,
	BY_MODULE,
	BY_THREAD,
	BY_PROCESS,
	BY_STATE,
	BY_SYSCALL,
	BY_LABEL,
};
enum ordering { SORT_SELF, SORT_TOTAL };

/* The value of --by. */
struct row_key {
	enum grouping grouping;
	const char *label_key; /* for BY_LABEL */
};

static inline bool groups_wakers(struct row_key key)
{
	return key.label_key && !strcmp(key.label_key, LABEL_WAKER);
}

struct top_options {
	struct row_key by;
	const char *section_key; /* the label of --by-label, or NULL */
	enum ordering ordering;
	uint64_t limit; /* 0 if none was given */
	struct pattern callers;
	struct pattern source;
	struct pattern assembly;
	struct trim_rules rules;
	struct text_list source_folders;
	const char *sysroot;
	bool short_names;
	bool full_names;
	bool json;
	bool live;
	int64_t window; /* of --live, in nanoseconds */
};

/* Whether rows share out the frames of a stack. Otherwise a whole stack goes to one row. */
static inline bool groups_code(enum grouping grouping)
{
	return grouping <= BY_MODULE;
}

/* The expression of --callers, --source or --asm, or NULL for a table. */
static inline const struct pattern *selecting_pattern(const struct top_options *options)
{
	if (options->callers.text)
		return &options->callers;
	if (options->source.text)
		return &options->source;
	return options->assembly.text ? &options->assembly : NULL;
}
