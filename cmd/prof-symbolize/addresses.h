/* The --exe mode: addresses as text in, and what `addr2line -a -f -i -C` prints out. */
#pragma once

#include "base/inputs.h"
#include "base/output.h"
#include "symbolizer.h"

struct address_job {
	const char *path; /* of the binary */
	bool keeps_inlined;
	struct symbolizer *symbolizer;
	struct output *output;
};

/*
 * Answers for each of the operands or, if there are none, for each line of standard input. All
 * that has been asked is answered before more is read, so it can serve as a coprocess.
 */
MUST_CHECK struct error *symbolize_addresses(const struct address_job *job,
					     const struct inputs *operands);
