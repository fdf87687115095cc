/* What a page is made from. */
#pragma once

#include "base/options.h"
#include "profile/own_code.h"
#include "profile/timeline.h"

struct html_options {
	const char *title;
	const char *base_path;
	struct text_list source_folders;
	struct text_list facts; /* NAME=TEXT */
	struct text_list links; /* FILE or FILE=TEXT */
	struct own_code own;
	bool share;
	bool no_source;
};

struct html_page {
	const struct html_options *options;
	const struct timeline *timeline;
	const struct profile *base; /* or NULL */
};

/* In nanoseconds, on the time line of the samples. */
struct time_span {
	int64_t start;
	int64_t end;
};

/* The time that the samples stand for, which after prof-filter is less than the recording's. */
struct time_span sampled_span(const struct timeline *timeline);
