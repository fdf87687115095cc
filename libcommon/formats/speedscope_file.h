/*
 * A file in speedscope's own format, as py-spy and rbspy write it: a list of frames, and a profile
 * for each thread. See https://www.speedscope.app/file-format-schema.json
 */
#pragma once

#include "formats/json.h"
#include "formats/json_frames.h"

/* The parts of the buffers below that belong to one profile. */
struct speedscope_profile {
	const char *name; /* or NULL */
	const char *unit; /* ours */
	double scale;	  /* from the file's unit to that */
	bool is_evented;
	size_t first_code;
	size_t end_code;
	size_t first_value;
	size_t value_count;
	size_t stack_count;
};

struct speedscope_file {
	LIST_OF(struct speedscope_profile) profiles;
	LIST_OF(struct json_frame *) frame_list;
	struct json_frames frames;
	/*
	 * Varints. A sample is the index of each frame plus 1, root first, and then 0. An event is
	 * twice the index of its frame, plus 1 if it closes that.
	 */
	struct buffer codes;
	LIST_OF(double) values; /* the weight of each sample, or the time of each event */
	struct speedscope_parser *parser;
};

/* Readies `file`, which must be zeroed, to be filled by json_read(). */
struct json_schema speedscope_file_schema(struct speedscope_file *file);
void speedscope_file_deinit(struct speedscope_file *file);
