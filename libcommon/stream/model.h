/*
 * What a profile is made of, whichever format it came in: samples, and the modules, frames,
 * threads and label sets that they refer to.
 *
 * Those four are immutable and come from a catalog (catalog.h), which gives each a fingerprint of
 * its whole content, so consumers key their tables by fingerprint and keep no pointer that a
 * producer could outlive. A catalog compares contents, and never gives two of a kind the same
 * fingerprint. Between catalogs that could happen only by chance, once in 2^64 pairs: the hash has
 * a secret key. So fingerprints differ from run to run, and must not be stored or sorted by.
 *
 * Texts are arbitrary bytes without NUL. NULL means unknown; a known text is never empty, except
 * the value of a label.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/units.h"

/* The limits of profpipe-stream(5) that every producer must keep to. */
enum {
	MAX_STACK_DEPTH = 16384,
	MAX_INLINE_DEPTH = 1024,
	MAX_TEXT_SIZE = 65535, /* a catalog cuts longer texts */
	MAX_BUILD_ID_SIZE = 64,
	MAX_MODULE_SEGMENTS = 64,
	MAX_LABELS = 64,
};

/* No time or origin lies further from zero, so the sum or difference of two always fits. */
#define MAX_TIME (INT64_MAX / 2)

/* The names of frames that are not functions. */
#define MARKER_TRUNCATED "[truncated]"
#define MARKER_LOST "[lost]"
#define MARKER_KERNEL "[kernel]"
#define MARKER_UNSAMPLED "[unsampled]"
#define MARKER_SHORT_WAIT "[short wait]"
#define MARKER_APPROXIMATE "[approximate]"
#define MARKER_SCRIPT_MISSED "[script frames missed]"
#define MARKER_INLINED "[inlined]"
#define MARKER_GC "[gc]"
#define MARKER_GIL "[gil]"
#define MARKER_COMPILE "[compile]"
#define MARKER_MONITOR "[monitor]"
#define MARKER_SAFEPOINT "[safepoint]"
#define MARKER_OTHER_THREAD "[other thread]"

/* The one line of folded stacks, with a count of 0, that marks them as partial. */
#define MARKER_PARTIAL "[partial]"

/* The back end of a profile that was read from folded stacks. */
#define BACKEND_FOLDED "folded"

/* The header attribute that names the target's processor as uname(1) does: "x86_64", "aarch64". */
#define ATTRIBUTE_ARCH "arch"

enum { UNKNOWN_ID = -1 }; /* a pid or tid */

/* A stretch of a module's file that holds code. */
struct module_segment {
	uint64_t address; /* link-time */
	uint64_t size;
	uint64_t file_offset;
};

enum module_flag {
	MODULE_MAIN = 1 << 0,	     /* the executable of a process */
	MODULE_UNREACHABLE = 1 << 1, /* deleted, replaced, or in another mount namespace */
};

struct module {
	uint64_t fingerprint;
	const char *path; /* never NULL; in brackets if it is no file, as "[vdso]" */
	const uint8_t *build_id;
	size_t build_id_size;
	const struct module_segment *segments;
	size_t segment_count;
	/* These tell one file from another where there is no build id. Both are 0 if unknown. */
	uint64_t file_size;
	int64_t file_time; /* of the last modification, in nanoseconds since the epoch */
	unsigned flags;
};

/* A place in the source, in one function. */
struct symbol {
	const char *function;	  /* demangled */
	const char *linkage_name; /* mangled, if that differs */
	const char *file;
	uint32_t line;	     /* 0 if unknown */
	uint32_t start_line; /* where the function is declared; 0 if unknown */
};

enum frame_kind { FRAME_NATIVE, FRAME_KERNEL, FRAME_JIT, FRAME_SCRIPT, FRAME_MARKER };

enum frame_flag {
	FRAME_HAS_ADDRESS = 1 << 0,
	FRAME_HAS_START = 1 << 1,      /* only with FRAME_HAS_ADDRESS */
	FRAME_RETURN_ADDRESS = 1 << 2, /* the call is the instruction before `address` */
	FRAME_INLINED = 1 << 3,	       /* even the outermost symbol was inlined, into the caller */
};

/* One activation on a stack: a function, with whatever was inlined into it at that place. */
struct frame {
	uint64_t fingerprint;
	const char *name; /* of the outermost function, or "libfoo.so+0x1a20"; set by the catalog */
	const struct module *module; /* or NULL */
	uint64_t address;	     /* link-time; run-time if there is no module */
	uint64_t function_start;
	const struct symbol *symbols; /* innermost first */
	uint32_t symbol_count;
	uint8_t kind; /* enum frame_kind */
	uint8_t flags;
};

/* A thread under one name. After a rename or an exec it is another `struct thread`. */
struct thread {
	uint64_t fingerprint;
	const char *comm;
	int32_t pid; /* or UNKNOWN_ID */
	int32_t tid; /* or UNKNOWN_ID */
	/* Equal pids are the same process only if these are equal too. */
	uint64_t recording_id;
	const char *host;
};

/* Imported text may give a thread one id. That is its tid, which then has to stand for the pid. */
static inline int32_t thread_pid_or_tid(const struct thread *thread)
{
	return thread->pid != UNKNOWN_ID ? thread->pid : thread->tid;
}

struct label {
	const char *key;
	const char *value;
};

struct label_set {
	uint64_t fingerprint;
	size_t count;	       /* at least 1 */
	struct label labels[]; /* sorted by key; keys are unique */
};

enum thread_state { STATE_UNKNOWN, STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED };

enum sample_flag {
	SAMPLE_TRUNCATED = 1 << 0, /* MARKER_TRUNCATED stands for missing frames, mostly the root */
	SAMPLE_STITCHED = 1 << 1,  /* the root end was read later than the leaf end */
	SAMPLE_LOST = 1 << 2,	   /* stands for samples that were taken and dropped */
	SAMPLE_ESTIMATED = 1 << 3, /* stands for time that was measured but not sampled */
};

struct sample {
	const struct thread *thread;	   /* never NULL */
	const struct frame *const *frames; /* root first */
	size_t depth;			   /* may be 0 */
	int64_t time;			   /* nanoseconds from the start; 0 unless header.timed */
	uint64_t count;			   /* how many samples this stands for; may be 0 */
	uint64_t weight;		   /* of all of them together, in header.unit */
	const struct label_set *labels;	   /* or NULL */
	const char *syscall;		   /* that it is blocked in, or NULL */
	enum thread_state state;
	unsigned flags;
};

/* All the flags of each kind. Stored profiles have no others. */
enum { MODULE_FLAGS = 0x03, FRAME_FLAGS = 0x0f, SAMPLE_FLAGS = 0x0f };

enum profile_mode { MODE_UNKNOWN, MODE_CPU, MODE_WALL };

/* How the samples of a segment were recorded. Numbers are 0 if unknown. */
struct header {
	uint64_t recording_id; /* random; the segments of one recording share it */
	int64_t wall_origin;   /* when this segment began, in nanoseconds since the epoch */
	int64_t clock_origin;  /* the same moment on `clock` */
	int64_t start;	       /* the same moment on the time line of sample.time */
	uint64_t rate;	       /* samples a second */
	uint64_t period;       /* the usual weight of one sample */
	enum profile_mode mode;
	bool timed;	  /* whether samples have times */
	const char *unit; /* of weight; never NULL */
	const char *event;
	const char *clock;
	const char *backend;
	const char *host;
	const char *command;
	const struct label_set *attributes; /* anything else worth knowing, or NULL */
};

static inline bool header_weighs_time(const struct header *header)
{
	return !strcmp(header->unit, UNIT_NANOSECONDS);
}

/* Go's block and mutex profiles hold only the time that was spent waiting. */
bool header_weighs_delay(const struct header *header);

static inline bool header_weighs_bytes(const struct header *header)
{
	return !strcmp(header->unit, UNIT_BYTES);
}

/* Samples a second for a period in nanoseconds, rounded; 0 if that is unknown. */
static inline uint64_t rate_of_period(uint64_t period)
{
	return period ? (SECOND + period / 2) / period : 0;
}

/* Sums of sample counts, but for `weight`. */
struct totals {
	uint64_t samples;
	uint64_t weight;
	uint64_t truncated;
	uint64_t stitched;
	uint64_t lost;
	uint64_t estimated;
};

/* Adds a sample. Returns false if the count or the weight no longer fits 64 bits. */
static inline bool totals_add(struct totals *totals, const struct sample *sample)
{
	if (sample->flags) {
		totals->truncated += sample->flags & SAMPLE_TRUNCATED ? sample->count : 0;
		totals->stitched += sample->flags & SAMPLE_STITCHED ? sample->count : 0;
		totals->lost += sample->flags & SAMPLE_LOST ? sample->count : 0;
		totals->estimated += sample->flags & SAMPLE_ESTIMATED ? sample->count : 0;
	}
	return !__builtin_add_overflow(totals->samples, sample->count, &totals->samples) &&
	       !__builtin_add_overflow(totals->weight, sample->weight, &totals->weight);
}

/* The error for when totals_add() has returned false. */
MUST_CHECK NEVER_NULL struct error *totals_overflow(void);

/* The sum of two times, held within MAX_TIME. */
static inline int64_t time_add(int64_t first, int64_t second)
{
	int64_t sum = first + second;

	return sum > MAX_TIME ? MAX_TIME : sum < -MAX_TIME ? -MAX_TIME : sum;
}

/* Whether a sample of time is a wait of over 10 ms, which is cut at the ends of a range. */
static inline bool is_long_wait(enum thread_state state, uint64_t nanoseconds)
{
	return state >= STATE_RUNNABLE && nanoseconds > 10000000;
}

/* How many functions the frame shows: 1, and one more for each that was inlined. */
static inline size_t frame_function_count(const struct frame *frame)
{
	return frame->symbol_count ? frame->symbol_count : 1;
}

/* Whether function `index`, innermost first, was inlined into its caller. */
static inline bool frame_function_is_inlined(const struct frame *frame, size_t index)
{
	return index + 1 < frame->symbol_count || (frame->flags & FRAME_INLINED);
}

/* Folds the fingerprints of a stack's frames into `hash`. */
static inline uint64_t hash_frames(uint64_t hash, const struct frame *const *frames, size_t depth)
{
	for (size_t i = 0; i < depth; i++)
		hash = hash_chain(hash, frames[i]->fingerprint);
	return hash;
}

/* An address within the instruction that the frame was executing. */
static inline uint64_t frame_symbol_address(const struct frame *frame)
{
	return frame->address - (frame->flags & FRAME_RETURN_ADDRESS ? 1 : 0);
}

/* Function `index` of the frame, innermost first. Its `function` is never NULL. */
struct symbol frame_function(const struct frame *frame, size_t index);

/* The last component of the module's path. */
const char *module_name(const struct module *module);

/* The value of `key`, or NULL. `set` may be NULL. */
const char *label_set_find(const struct label_set *set, const char *key);

/* Whether `name` is one of the MARKER_ names. */
bool is_marker_name(const char *name);

/* The words of the manual. The last two give NULL for the unknown value. */
const char *frame_kind_name(enum frame_kind kind);
const char *thread_state_name(enum thread_state state);
const char *profile_mode_name(enum profile_mode mode);

/* Returns an error unless weights under the two headers measure the same thing. */
MUST_CHECK struct error *header_check_alike(const struct header *first,
					    const struct header *second);
