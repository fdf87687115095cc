/* Puts the segments of different recordings on one time line. A zeroed one is empty. */
#pragma once

#include "base/table.h"
#include "stream/model.h"

struct time_line {
	const struct header *earliest; /* where the line begins */
	struct table recordings;       /* the earliest header noted of each */
};

void time_line_deinit(struct time_line *line);

/* Call with the first header of each input, which must outlive the line. */
void time_line_note(struct time_line *line, const struct header *header);

/* Call once all are noted, before placing any. Returns the header that the line begins with. */
const struct header *time_line_choose_origin(struct time_line *line);

/* Where on the line a segment begins. */
int64_t time_line_place(const struct time_line *line, const struct header *header);
