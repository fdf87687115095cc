/* One sample for each thread of a process. The process model makes the frames, as in a recording.
 */
#pragma once

#include "base/output.h"
#include "process/capture.h"
#include "process/model.h"
#include "stream/catalog.h"

struct dumped_thread {
	struct sample sample;
};

/* Set `keeps_native`, and zero the rest. It must not move. */
struct dump {
	bool keeps_native;
	struct host *host;
	int32_t pid;
	struct header header;
	struct process_info process;
	LIST_OF(struct dumped_thread) threads;

	struct catalog catalog;
	struct process_model *model;
	struct model_output input;
	struct capture capture;
};

void dump_deinit(struct dump *dump);

/* `host` must outlive the dump. `backend` is for the header. */
void dump_begin(struct dump *dump, struct host *host, int32_t pid, const char *backend);

/* Sets the script frames of a thread that lies still. They are valid until the next call. */
void dump_read_script(struct dump *dump, int32_t tid, struct observed_sample *seen);

void dump_add_thread(struct dump *dump, int32_t tid, const char *comm,
		     const struct observed_sample *seen);

MUST_CHECK struct error *dump_write(const struct dump *dump, struct sink *sink);
