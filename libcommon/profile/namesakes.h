/* Tells apart the names of functions that would read alike. Private to function.c. */
#pragma once

#include "profile/profile.h"

struct namesake {
	struct function *function;
	const void *family; /* the same for functions of one name and one module's path */
	uint64_t address;   /* where it starts, if only that tells it from the others */
};

/*
 * Sets the names and the `distinction` of the functions, which come in the order of their indexes.
 * The list is left in another order.
 */
void namesakes_distinguish(struct profile *profile, struct namesake *functions);
