/* What the command line asks of the recorder. */
#pragma once

#include "base/cli.h"
#include "process/model.h"

enum record_mode { RECORD_CPU, RECORD_WALL };
enum record_backend { BACKEND_AUTO, BACKEND_PERF, BACKEND_PTRACE };
enum script_language { LANGUAGE_NONE, LANGUAGE_RUBY, LANGUAGE_PERL };

struct record_options {
	struct text_list pids; /* each a list with commas */
	struct text_list names;
	uint64_t rate;
	int64_t duration;     /* 0 for no limit */
	uint64_t max_samples; /* 0 for no limit */
	enum record_mode mode;
	enum record_backend backend;
	enum unwind_method unwind;
	bool deep;
	uint64_t stack_size;
	struct text_list labels; /* each KEY=VALUE */
	bool regions_only;
	enum script_language language;
	const char *trigger; /* a folder, or NULL */
	int64_t rotation;    /* how long each file is; 0 for one file */
	uint64_t keep;	     /* how many files; 0 for all */
	char **command;	     /* to launch, or NULL */
	char invitation[32]; /* see channel/invitation.h */
};

/* Exits after --help, --version or bad usage. The options last until cli_finish(). */
struct cli record_options_parse(int argc, char **argv, struct record_options *options);

/* The time from one sample to the next. */
int64_t record_period(const struct record_options *options);
