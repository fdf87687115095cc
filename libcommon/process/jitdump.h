/* The records of a jitdump file, as tools/perf/Documentation in the kernel's source has them. */
#pragma once

#include "base/cursor.h"

/* So many bytes of a record hold all its fields but the name. */
enum { JITDUMP_FIELDS_SIZE = 64 };

struct jitdump_record {
	uint64_t size; /* 0 if the bytes are no record, or not yet all of its fields */
	int64_t time;  /* when the code was loaded or moved; else 0 */
	/* Of the code that is loaded or moved. Other records have an empty range. */
	uint64_t start;
	uint64_t end;
	uint64_t old_start; /* of code that is moved; or 0 */
	bool has_name;
};

bool jitdump_has_magic(struct cursor file);

/* Whether the file's header says that its times are the processor's ticks, and not nanoseconds. */
bool jitdump_counts_ticks(struct cursor file);

/* Reads what lies at `offset` in the file, and leaves the cursor at the name if there is one. */
struct jitdump_record jitdump_parse(struct cursor *bytes, uint64_t offset);
