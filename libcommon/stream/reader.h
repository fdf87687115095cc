/* Reads the format of profpipe-stream(5). Commands use formats/input.h, which calls this. */
#pragma once

#include "base/output.h"
#include "base/source.h"
#include "stream/event.h"

/*
 * Reads the one segment that begins at `source`, which must outlive the reader. Samples come in
 * the order of the file: in time order for each thread, but not across threads (see ordered.h).
 * Only records whose checksum has been verified are used. A segment that is cut short ends with a
 * partial END; damage is an error that gives its offset.
 *
 * `listing`, unless NULL, gets a line for each record, as prof-decode --records prints it.
 */
struct reader *stream_reader_create(struct source *source, struct output *listing);
