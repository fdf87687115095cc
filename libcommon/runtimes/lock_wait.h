/* What a thread waits for, and who has that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lock_wait {
	char lock[200];	   /* its kind and address, for people */
	int32_t holder;	   /* a tid in the target's own pid namespace; 0 if it is not known */
	bool is_abandoned; /* the holder is no thread of the process any more */
	bool is_endless;   /* only the holder can end the wait: it has no timeout */
};
