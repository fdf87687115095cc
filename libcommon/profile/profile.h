/*
 * Samples added up: a call tree of locations, and for each distinct stack its count and weight.
 * Memory follows the distinct stacks, not the samples.
 *
 * Everything here belongs to the profile, and is read-only to its users. Each list is in order of
 * first appearance, and an object's `index` is its place there, so a user keeps its own facts in
 * a plain array.
 */
#pragma once

#include "base/buffer.h"
#include "base/inputs.h"
#include "profile/function.h"
#include "profile/threads.h"
#include "stream/event.h"

/* What, besides their frames, keeps samples apart. What is left out reads as unknown. */
enum profile_detail {
	PROFILE_COMM = 1 << 0,
	PROFILE_PID = 1 << 1,
	PROFILE_TID = 1 << 2, /* implies PROFILE_PID */
	PROFILE_LABELS = 1 << 3,
	PROFILE_STATE = 1 << 4, /* and the system call */
	PROFILE_PROCESS = 1 << 5,
	PROFILE_WAITS = 1 << 6, /* keeps nothing apart, but counts each stack's single waits */
};

/* A distinct frame. */
struct location {
	size_t index;
	const struct frame *frame;
	size_t function_count;
	const struct function *functions[]; /* innermost first, as frame_function() has them */
};

/* A location reached by one path from a root. A caller's index is lower than its callees'. */
struct call {
	size_t index;
	const struct call *caller; /* NULL for a root */
	const struct location *location;
};

/* One life of a pid. Its texts are NULL if unknown, and final only when all has been read. */
struct profile_process {
	const char *program; /* the last that it ran; without a process record, a thread's name */
	const char *command;
	int32_t pid;   /* or UNKNOWN_ID */
	int64_t start; /* in nanoseconds since the epoch; 0 if unknown */
	int64_t end;   /* likewise; 0 if it was still running */
	struct process_status status;
};

/* Single waits, as waits.h tells them apart. */
struct wait_tally {
	uint64_t count;
	uint64_t longest; /* in nanoseconds */
};

static inline void wait_tally_add(struct wait_tally *sum, struct wait_tally part)
{
	sum->count += part.count;
	sum->longest = MAX(sum->longest, part.longest);
}

struct stack {
	const struct call *leaf; /* NULL for samples without frames */
	const struct thread *thread;
	const struct profile_process *process; /* NULL without PROFILE_PROCESS */
	const struct label_set *labels;
	const char *syscall;
	enum thread_state state;
	unsigned flags; /* enum sample_flag */
	uint64_t count;
	uint64_t weight;
	struct wait_tally waits; /* zero without PROFILE_WAITS */
};

struct profile {
	/*
	 * That of the first segment with samples. The rate, period, host, back end and command are
	 * unknown if segments differ in them.
	 */
	struct header header;
	struct totals totals;
	int64_t duration; /* of all segments together */
	bool partial;
	bool has_folded_input;
	LIST_OF(struct stack) stacks;
	LIST_OF(const struct call *) calls;
	LIST_OF(const struct location *) locations;
	LIST_OF(struct function *) functions;
	const struct function *unknown_function; /* its own [unknown], or else the common one */
	/* If the input has records of just one process, as after prof-filter --pid. */
	int32_t only_pid;   /* or UNKNOWN_ID */
	char *only_command; /* or NULL */
	/* The rest is private to this folder. */
	struct arena function_arena;
	struct thread_index threads;
	struct profile_builder *builder;
};

/*
 * `detail` is a set of enum profile_detail. Samples are also kept apart by the value of
 * `label_key`, as for --by-label, unless that is NULL. It must outlive the profile.
 */
struct profile *profile_create(unsigned detail, const char *label_key);
void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile);

/*
 * Adds one event of a reader. Samples in unlike units are an error. The lists are complete only
 * after EVENT_DONE, or after profile_flush().
 */
MUST_CHECK struct error *profile_add(struct profile *profile, const struct event *event);

/* Completes the lists before the input has ended. Each call makes the functions anew. */
void profile_flush(struct profile *profile);

/* The index of the stack of the sample that profile_add() has just been given. */
size_t profile_latest_stack(struct profile *profile);

/* These add all that a reader yields, and all of the inputs. */
MUST_CHECK struct error *profile_read(struct profile *profile, struct reader *reader);
MUST_CHECK struct error *profile_read_inputs(struct profile *profile, struct inputs *inputs);

/*
 * For a caller that keeps the stacks itself, in place of profile_add() on a sample. The first
 * checks the sample's unit and adds it to the totals. The second adds one frame.
 */
MUST_CHECK struct error *profile_count_sample(struct profile *profile, const struct event *event);
const struct location *profile_add_location(struct profile *profile, const struct frame *frame);

/* The profile's one copy of `text`, so that equal texts have equal pointers. */
const char *profile_text(struct profile *profile, const char *text);

/* Fills `path`, which has room for MAX_STACK_DEPTH, root first. Returns the depth. */
size_t stack_path(const struct stack *stack, const struct location **path);

/*
 * Appends what is known of a stack's thread, not escaped: "comm", "comm-pid" or "comm-pid/tid". A
 * pid that several recordings use is followed by "@host#N", N counting the recordings from 1.
 */
void profile_describe_thread(const struct profile *profile, const struct thread *thread,
			     struct buffer *text);

/* That N, or 0 if the thread's pid is in only one recording. */
uint64_t profile_recording_number(const struct profile *profile, const struct thread *thread);

/* Appends "KEY=VALUE", not escaped, or "[no KEY]" if the stack has no such label. */
void stack_describe_label(const struct stack *stack, const char *key, struct buffer *text);

/* Whether the samples of a stack were off the CPU. */
static inline bool stack_is_waiting(const struct stack *stack)
{
	return stack->state == STATE_BLOCKED || stack->state == STATE_RUNNABLE;
}

/* Appends "runnable", "blocked" or "blocked in read", not escaped, for a stack that is waiting. */
void stack_describe_wait(const struct stack *stack, struct buffer *text);

/* Appends "KEY=VALUE, KEY=VALUE", not escaped. */
void label_set_describe(const struct label_set *labels, struct buffer *text);
