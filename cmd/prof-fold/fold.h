/* A profile as folded stacks. */
#pragma once

#include "base/output.h"
#include "profile/profile.h"

struct fold_options {
	bool no_comm;
	bool by_pid;
	bool by_tid;
	const char *label_key; /* or NULL */
	bool short_names;
	bool full_names;
	bool lines;
	bool annotate;
	bool weight;
};

/* Writes a line for each stack that reads differently, in the order of their bytes. */
MUST_CHECK struct error *write_folded(const struct profile *profile,
				      const struct fold_options *options, struct output *output);
