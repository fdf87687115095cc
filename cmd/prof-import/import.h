/* Sends the records of a perf.data the way that the recorder sends those of its rings. */
#pragma once

#include "base/output.h"

struct import_options {
	const char *path;
	const char *event;   /* or NULL */
	const char *sysroot; /* or NULL */
	bool keep_secrets;
	void (*notice)(const char *format, ...) PRINTF_LIKE(1);
};

/* If the input is cut or damaged, what precedes that is written, and `*partial` says why. */
MUST_CHECK struct error *import_perf_data(const struct import_options *options, struct sink *sink,
					  struct error **partial);
