#include "prof-record/sources/perf/copy_size.h"

#include "base/clock.h"
#include "base/memory.h"

/* Each growth has cut some stacks, so the next shrinking waits eight times as long. */
#define FIRST_WAIT SECOND
enum { WAIT_BITS_A_GROWTH = 3, MAX_GROWTHS = 8 };

bool copy_size_update(struct copy_size *size, size_t needed, int64_t now)
{
	bool was_short = size->is_short;

	if (needed > SHORT_COPY_SIZE) {
		*size = (struct copy_size){ .growths =
						    MIN(size->growths + was_short, MAX_GROWTHS) };
	} else if (needed) {
		size->shallow_since = size->shallow_since ? size->shallow_since : now;
		size->is_short = now - size->shallow_since >=
				 FIRST_WAIT << WAIT_BITS_A_GROWTH * size->growths;
	}
	return size->is_short != was_short;
}
