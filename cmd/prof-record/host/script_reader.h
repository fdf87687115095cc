/* Reads the frames of an interpreter, which lie in its heap and so in no copy of a stack. */
#pragma once

#include "process/process_runtime.h"

/* For one process and one thread of the recorder. It must not move. */
struct script_reader {
	struct process_runtime found; /* clear its `is_known` when the process has mapped more */
	const char *language;	      /* as --lang has it, or NULL */
	struct table inner_tids;
	struct runtime_stack stack;
};

void script_reader_init(struct script_reader *reader, int32_t pid, const char *language);

/* Leaves the reader ready for use, as after an exec. */
void script_reader_deinit(struct script_reader *reader);

/* Whether the process runs such an interpreter, of the language that is wanted. */
bool script_reader_is_needed(struct script_reader *reader);

/* If so, sets the script frames of `sample`, which are valid until the next call. */
void script_reader_capture(struct script_reader *reader, int32_t tid,
			   struct observed_sample *sample);
