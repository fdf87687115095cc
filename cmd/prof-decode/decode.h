/* The ways from inputs to output. All but the last keep up with a recording that is coming in. */
#pragma once

#include "base/inputs.h"
#include "base/output.h"
#include "stream/event.h"

/* Appends the lines that its form shows of an event. `header` is that of the event's segment. */
typedef void event_printer(struct buffer *text, const struct header *header,
			   const struct event *event);

event_printer print_as_perf_script;
event_printer print_as_json;

/* A plain stream, in time order. */
MUST_CHECK struct error *decode_to_stream(struct inputs *inputs, struct output *output);

/* What `print` makes of each event, in time order. */
MUST_CHECK struct error *decode_to_text(struct inputs *inputs, event_printer *print,
					struct output *output);

/* A line for each record, as they stand. */
MUST_CHECK struct error *decode_to_records(struct inputs *inputs, struct output *output);

/* Each distinct stack once, with the threads that had it. */
MUST_CHECK struct error *decode_to_backtraces(struct inputs *inputs, struct output *output);
