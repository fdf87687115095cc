/* What samplers add to version 1 of the channel. See profpipe-channel(5). */
#pragma once

#include <stdint.h>

enum sampled_language { SAMPLED_RUBY = 1, SAMPLED_PERL = 2 };

/* The flags of a sample's record. A thread that neither ran nor was blocked waited for its turn. */
enum {
	SCRIPT_SAMPLE_RUNNING = 1 << 0,
	SCRIPT_SAMPLE_BLOCKED = 1 << 1,
	SCRIPT_SAMPLE_CUT = 1 << 2,	    /* the frames do not reach the root */
	SCRIPT_SAMPLE_COLLECTING = 1 << 3,  /* garbage */
	SCRIPT_SAMPLE_AWAITS_LOCK = 1 << 4, /* of the interpreter */
};

enum { MAX_SCRIPT_DEPTH = 4096 };

/* The record holds a count of periods, then for each frame this, a function, NUL, a file, NUL. */
struct script_frame_lines {
	uint32_t line;
	uint32_t start_line;
};
