/* The text forms of prof-decode. Each appends whole lines. */
#pragma once

#include "base/buffer.h"
#include "stream/event.h"

/* Prints what its form shows of an event. `header` is that of the event's segment. */
typedef void event_printer(struct buffer *text, const struct header *header,
			   const struct event *event);

event_printer print_as_perf_script;
event_printer print_as_json;

struct process_groups;

/* The functions of a stack, leaf first and numbered. */
void print_backtrace_frames(struct buffer *text, const struct sample *sample);

/* A process's threads with their stacks, and then its deadlocks. */
void print_backtraces(struct buffer *text, const struct process_groups *process);
