/* Perl 5, built with threads. */
#pragma once

#include "runtimes/frame_cache.h"
#include "runtimes/perl/layout.h"

struct perl {
	struct runtime runtime;
	const struct perl_layout *layout;
	uint64_t first_interpreter;  /* the address of PL_curinterp */
	struct address_range runops; /* Perl_runops_standard */
};

/* The name, file and start line of the CV at `sub`; or NULL. */
const struct runtime_frame *perl_describe_sub(struct perl *perl, uint64_t sub);

/* Sets the file and line of `frame` to those of the COP at `statement`. */
void perl_locate(struct perl *perl, uint64_t statement, struct runtime_frame *frame);
