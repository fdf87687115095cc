/* What samplers add to version 1 of the channel. See profpipe-channel(5). */
#pragma once

#include <stdint.h>

/* For the words of a channel, which the other process reads and writes at the same time. */
#define LOAD(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), (value), __ATOMIC_RELEASE)

/* The languages that have a sampler to run inside the target. */
enum sampled_language { SAMPLED_NONE = 0, SAMPLED_RUBY = 1, SAMPLED_PERL = 2 };

/* For a launched command: the address, language, owner, period and counts_wall_time. */
#define SAMPLING_VARIABLE "PROFPIPE_SAMPLING"

/* For the same: the path of a memfd of that name. The modules in Ruby and Perl repeat both. */
#define GATE_VARIABLE "PROFPIPE_GATE"
#define GATE_NAME "profpipe-gate"

/* The flags of a sample's record. A thread that neither ran nor was blocked waited for its turn. */
enum {
	SCRIPT_SAMPLE_RUNNING = 1 << 0,
	SCRIPT_SAMPLE_BLOCKED = 1 << 1,
	SCRIPT_SAMPLE_CUT = 1 << 2,	    /* the frames do not reach the root */
	SCRIPT_SAMPLE_COLLECTING = 1 << 3,  /* garbage */
	SCRIPT_SAMPLE_AWAITS_LOCK = 1 << 4, /* of the interpreter */
	SCRIPT_THREAD_NAME = 1 << 5, /* no sample: 0 periods, then the thread's name and NUL */
};

enum { MAX_SCRIPT_DEPTH = 4096 };

/* The record holds a count of periods, then for each frame this, a function, NUL, a file, NUL. */
struct script_frame_lines {
	uint32_t line;
	uint32_t start_line;
};
