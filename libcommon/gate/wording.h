/* A result in the words that all formats share. Nothing here is escaped. */
#pragma once

#include "base/buffer.h"
#include "gate/result.h"

enum wording_column { FINDING, EFFECT, INTERVAL, BASE_VALUE, NEW_VALUE, METRIC, SUBJECT, COLUMNS };

extern const char *const column_names[COLUMNS];

/* A change, the total or a budget. Only SUBJECT and `path` hold users' text. */
struct wording_row {
	const char *cells[COLUMNS];
	const char *path; /* the nearest callers, as "main > run", or NULL */
	enum verdict verdict;
};

/* The result must outlive it. A zeroed one is empty. */
struct wording {
	const struct gate_result *result;
	const char *headline; /* the verdict and its reason */
	const char *basis;    /* the runs, samples and threshold */
	LIST_OF(struct wording_row) rows;
	struct buffer text; /* that is being put together */
	struct arena arena;
};

void wording_init(struct wording *wording, const struct gate_result *result);
void wording_deinit(struct wording *wording);

const char *verdict_name(enum verdict verdict);
const char *finding_name(enum finding finding);
const char *finding_word(const struct gate_result *result, enum finding finding); /* for people */
const char *metric_name(const struct change *change);

/* `difference` as a percentage of the base; not finite if the base is zero. */
double percent_of_base(const struct estimate *estimate, double difference);
