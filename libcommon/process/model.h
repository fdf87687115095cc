/*
 * The target's processes as they were at one moment: their threads, names and mappings. It is
 * moved on by observations in time order, and turns samples into frames. One thread uses it.
 *
 * The threads and frames that it gives out are valid until it is next called.
 */
#pragma once

#include "process/host.h"
#include "unwind/walk.h"

struct process_model_options {
	enum unwind_method method;
	uint64_t recording_id; /* for each struct thread */
	struct host *host;     /* must outlive the model */
};

struct process_model;

struct process_model *process_model_create(const struct process_model_options *options);
void process_model_destroy(struct process_model *model);
DEFINE_AUTO(process_model);

/*
 * Takes in a FORK, EXEC, COMM, MAPPING or EXIT, and ignores the rest. Any may come twice, or be
 * about a thread or a parent that was never introduced.
 */
void process_model_apply(struct process_model *model, const struct observation *observation);

/* Never NULL: a thread that is not known, as with UNKNOWN_ID, has no name. */
const struct thread *process_model_thread(struct process_model *model, int32_t pid, int32_t tid);

/*
 * Unwinds a SAMPLE. Sets the thread, frames, depth, state, syscall and flags of `sample`, and
 * leaves the rest alone. A stack that does not reach its root is flagged SAMPLE_TRUNCATED.
 */
void process_model_resolve(struct process_model *model, const struct observation *observation,
			   struct sample *sample);

/* Sets the same fields from the thread's last repeatable sample. Returns false if it has none. */
bool process_model_repeat(struct process_model *model, int32_t tid, struct sample *sample);

/*
 * Tells what the user should know about the stacks so far, such as the modules whose lack of call
 * frame information cut some, a line at a time and each with its remedy.
 */
void process_model_summarize(const struct process_model *model,
			     void (*notice)(const char *format, ...) PRINTF_LIKE(1));
