/*
 * What a stream tells besides samples: the processes that were recorded, and why the recording
 * ended. Both are skippable records that refer to no ids, so their times count from the epoch and
 * not from a segment's origin. Texts are NULL if unknown.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"

enum exit_kind { EXIT_KIND_UNKNOWN, EXIT_KIND_CODE, EXIT_KIND_SIGNAL };

/* How a process ended. Zeroed, it is still running, or nobody saw its status. */
struct process_status {
	enum exit_kind kind;
	uint8_t number; /* the exit code or the signal */
};

/*
 * All that is known of a process so far. It replaces any earlier one with the same recording, pid
 * and start: a recorder writes one when it first sees the process, after each exec, and at its end.
 */
struct process_info {
	uint64_t recording_id; /* as in the process's threads */
	int32_t pid;
	int32_t parent; /* or UNKNOWN_ID */
	int64_t start;	/* in nanoseconds since the epoch; 0 if unknown */
	int64_t end;	/* likewise; 0 while it runs */
	struct process_status status;
	const char *program; /* the path of its executable, or else its name */
	const char *command; /* its arguments, joined by spaces */
};

/* The values of recording_end.reason. A reader may meet others. */
#define END_REASON_EXIT "exit"	       /* the command, or every target, ended */
#define END_REASON_DURATION "duration" /* the time that was asked for had passed */
#define END_REASON_SIGNAL "signal"     /* the recorder was told to stop */
#define END_REASON_ERROR "error"       /* the recorder could not go on */

/* Comes once, before the END of a recording's last segment. */
struct recording_end {
	uint64_t recording_id;
	int32_t pid;		      /* of the command that the recorder launched, or UNKNOWN_ID */
	struct process_status status; /* of that command, if it ended by itself */
	const char *reason;	      /* never NULL */
	const char *detail;	      /* for people: the signal's name, or the error */
};

/* The status that a wait(2) status stands for. */
struct process_status process_status_from_wait(int wait_status);

/* Appends "exited with status 1", "was killed by signal 9 (Killed)", or that it is not known. */
void process_status_describe(struct buffer *text, struct process_status status);
