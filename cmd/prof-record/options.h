/* What the command line asks of the recorder. */
#pragma once

#include "base/cli.h"
#include "prof-record/process/model.h"

struct record_options {
	struct text_list pids; /* each a list with commas */
	struct text_list names;
	uint64_t rate;
	int64_t duration;     /* 0 for no limit */
	uint64_t max_samples; /* 0 for no limit */
	enum unwind_method unwind;
	uint64_t stack_size;
	struct text_list labels; /* each KEY=VALUE */
	char **command;		 /* to launch, or NULL */
};

/* Exits after --help, --version or bad usage. The options last until cli_finish(). */
struct cli record_options_parse(int argc, char **argv, struct record_options *options);

/* The time from one sample to the next. */
int64_t record_period(const struct record_options *options);
