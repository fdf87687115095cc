/* The kinds of line that `perf script` prints, taken apart. Parts that are missing are empty. */
#pragma once

#include "formats/text.h"

/* COMM PID/TID [CPU] MISC DATE SECONDS: PERIOD EVENT: ... ADDRESS SYMBOL (MODULE) ... */
struct perf_event_line {
	struct cursor comm;
	int32_t pid; /* or UNKNOWN_ID */
	int32_t tid; /* or UNKNOWN_ID */
	bool has_time;
	bool has_period;
	int64_t time;
	uint64_t period;
	struct cursor event; /* with its modifiers */
	struct cursor frame; /* of a sample without a call chain, from its address on */
};

/* SYMBOL+0xOFFSET (MODULE), as it follows the address of a frame. */
struct perf_frame_text {
	struct cursor symbol; /* empty if perf did not know it */
	struct cursor module; /* likewise */
	bool inlined;
};

/* "  FILE:LINE (inlined)", which follows a frame if the field srcline was asked for. */
struct perf_source_line {
	struct cursor file;
	uint32_t line;
	bool inlined;
};

/* These return whether the line is of that kind. A thread's name and id alone are an event line. */
bool perf_parse_event_line(struct cursor line, struct perf_event_line *parts);
bool perf_parse_source_line(struct cursor line, struct perf_source_line *parts);

struct perf_frame_text perf_parse_frame_text(struct cursor text);

/* Removes and returns the last address column and the text after it. Empty if there is none. */
struct cursor perf_take_frame_column(struct cursor *line);

/* Whether the line only adds to a sample what is not kept: optional fields, source, disassembly. */
bool perf_is_detail_line(struct cursor line);
