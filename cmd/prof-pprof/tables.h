/* pprof's strings, mappings, functions and locations, each defined when it is first needed. */
#pragma once

#include "base/dictionary.h"
#include "profile/profile.h"

struct tables {
	/* Fields of the profile, for the user to write out. */
	struct buffer strings;
	struct buffer fields; /* all the others */

	struct dictionary string_indexes;
	struct dictionary mapping_ids;
	struct dictionary function_ids;
	uint64_t *ids; /* by the index of a location that stands alone */
	uint64_t count;
	struct dictionary joined_ids; /* by the indexes of the locations */
	struct buffer joined_key;
	struct buffer lines;
};

void tables_init(struct tables *tables, const struct profile *profile);
void tables_deinit(struct tables *tables);

/* The index of `text`, made printable: pprof shows it as it is. NULL is the empty string. */
uint64_t tables_string(struct tables *tables, const char *text);

/* Appends the ids of the locations from `leaf` to the root, packed. */
void tables_add_locations(struct tables *tables, const struct call *leaf, struct buffer *message);
