#pragma once

#include "arguments.h"
#include "base/cli.h"
#include "profile/own_code.h"

struct report_options {
	/* What is passed on, as it is to be spelled there. */
	struct arguments targets;
	struct arguments for_recorder;
	struct arguments for_importer;
	struct arguments for_symbolizer;
	struct arguments for_page;

	char **command;	     /* or NULL; ends with NULL, as `inputs` does */
	char **inputs;	     /* NULL if there is something to record */
	const char *event;   /* or NULL */
	const char *sysroot; /* or NULL */
	const char *folder;
	struct own_code own;
	bool keep_secrets;
	bool archive;
	bool open;
	bool kcachegrind;
	bool quiet;
};

/* Exits after bad usage. The values of options that are passed on are judged by their takers. */
struct cli report_options_parse(int argc, char **argv, struct report_options *options);
void report_options_deinit(struct report_options *options);
