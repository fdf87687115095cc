/* What prof-top is asked to show. */
#pragma once

#include "base/options.h"

/* Both are in the order of their options' words. */
enum grouping { BY_FUNCTION, BY_LINE, BY_MODULE, BY_THREAD };
enum ordering { SORT_SELF, SORT_TOTAL };

struct top_options {
	enum grouping grouping;
	enum ordering ordering;
	uint64_t limit; /* 0 if none was given */
	struct pattern callers;
	struct pattern source;
	struct text_list source_folders;
	bool json;
};
