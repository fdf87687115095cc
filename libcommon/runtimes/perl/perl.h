/* Perl 5, built with threads. Only `perl_kind` is for use outside this folder. */
#pragma once

#include "runtimes/perl/layout.h"
#include "runtimes/runtime.h"

extern const struct runtime_kind perl_kind;

struct perl {
	struct runtime runtime;
	const struct perl_layout *layout;
	uint64_t first_interpreter;  /* the address of PL_curinterp */
	struct address_range runops; /* Perl_runops_standard */
	struct table interpreters;   /* by tid */
	struct dictionary subs;	     /* what identifies a CV -> struct runtime_frame */
	struct dictionary files;     /* what identifies a COP -> text */
	struct arena arena;
};

/* The name, file and start line of the CV at `sub`; or NULL. */
const struct runtime_frame *perl_describe_sub(struct perl *perl, uint64_t sub);

/* Sets the file and line of `frame` to those of the COP at `statement`. */
void perl_locate(struct perl *perl, uint64_t statement, struct runtime_frame *frame);
