/* The labels of each thread at one moment, moved on by observations in time order. */
#pragma once

#include "observation/observation.h"

#define LABEL_REGION "region"	    /* the innermost */
#define LABEL_REGION_PATH "regions" /* where they nest: all, with slashes between */

struct label_table;

/* `common`, which may be NULL, goes on every thread and must outlive the table. */
struct label_table *label_table_create(const struct label_set *common);
void label_table_destroy(struct label_table *table);
DEFINE_AUTO(label_table);

/* Takes in LABELS and EXEC, and ignores the rest. */
void label_table_apply(struct label_table *table, const struct observation *observation);

struct thread_labels {
	const struct label_set *set; /* or NULL; valid until the table is next called */
	bool is_in_region;
};

/* `time` must not go back. The result has the labels of `known` too, which may be NULL. */
struct thread_labels label_table_find(struct label_table *table, const struct thread *thread,
				      int64_t time, const struct label_set *known);
