/* A result in the words that all formats share. Nothing here is escaped. */
#pragma once

#include "prof-diff/result.h"

enum column { FINDING, EFFECT, INTERVAL, BASE_VALUE, NEW_VALUE, METRIC, SUBJECT, COLUMNS };

extern const char *const column_names[COLUMNS];

/* A change, the total or a budget. Only SUBJECT and `path` hold users' text. */
struct row {
	const char *cells[COLUMNS];
	const char *path; /* the nearest callers, as "main > run", or NULL */
	enum verdict verdict;
};

/* A zeroed one is empty. */
struct wording {
	const char *headline; /* the verdict and its reason */
	const char *basis;    /* the runs, samples and threshold */
	PROFILE_LIST(struct row) rows;
	struct arena arena;
};

void wording_init(struct wording *wording, const struct result *result);
void wording_deinit(struct wording *wording);

const char *verdict_name(enum verdict verdict);
const char *finding_name(enum finding finding);
const char *metric_name(const struct change *change);

/* `difference` as a percentage of the base; not finite if the base is zero. */
double percent_of_base(const struct estimate *estimate, double difference);
