/* pprof's locations, with their mappings and functions, each defined when it is first needed. */
#pragma once

#include "message.h"
#include "profile/profile.h"

struct locations {
	struct buffer fields; /* of the profile; the user may write them out at any time */
	struct buffer lines;
	struct strings *strings;
	uint64_t *ids; /* by the index of a location that stands alone */
	uint64_t count;
	struct buffer joined_key;
	struct dictionary joined_ids; /* by the indexes of the locations */
	struct dictionary mapping_ids;
	struct dictionary function_ids;
};

void locations_init(struct locations *locations, const struct profile *profile,
		    struct strings *strings);
void locations_deinit(struct locations *locations);

/* Appends the ids of the locations from `leaf` to the root, packed. */
void locations_add_ids(struct locations *locations, const struct call *leaf,
		       struct buffer *message);
