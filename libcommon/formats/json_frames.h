/* The distinct frames of a JSON profile, which it describes by name, file, line and column. */
#pragma once

#include "base/buffer.h"
#include "base/dictionary.h"
#include "stream/catalog.h"

struct json_frame;

/* A zeroed set is empty. */
struct json_frames {
	bool has_start_lines; /* a line is where its function begins, not where it was running */
	struct buffer name;   /* these two are of the frame to be added next */
	struct buffer file;
	struct catalog catalog;
	struct dictionary known;
	struct dictionary lines; /* how many frames have a name, file and line in common */
};

void json_frames_deinit(struct json_frames *frames);

/* Takes `name` and `file`, and empties them. Lines and columns count from 1, and 0 is unknown. */
MUST_CHECK struct error *json_frames_add(struct json_frames *frames, double line, double column,
					 struct json_frame **result);

/* To be called only once all have been added. The frame lasts as long as the set. */
const struct frame *json_frames_get(struct json_frames *frames, struct json_frame *frame);

/* The memory that they will take. */
size_t json_frames_size(const struct json_frames *frames);
