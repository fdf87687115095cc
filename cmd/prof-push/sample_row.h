/*
 * A row of the table `samples`, and its spelling in RowBinary.
 *
 * Its id comes from where and when its first sample was taken, and not from function names or
 * options. So a file gives the same ids however it is symbolized or labelled and wherever it was
 * cut short, and the server keeps one row for each id: that with the highest `version`. Merging or
 * filtering files changes which samples come first, and so the ids.
 */
#pragma once

#include "clickhouse/store.h"

#define SAMPLES_TARGET \
	"samples (id, pushed, version, service, time, last, recording, host, pid, backend, rate, " \
	"period, partial, context, unit, mode, event, thread, state, syscall, flags, label_keys, " \
	"label_values, samples, weight, stacks, counts, weights)"

/* A shard holds this many seconds of a recording in a row. */
#define SHARD_SECONDS 600

struct stack_sum {
	uint64_t stack;
	uint64_t count;
	uint64_t weight;
};

/* All columns but those from `samples` on. */
struct row_head {
	uint64_t id;
	uint16_t pushed;
	uint64_t version;
	const char *service;
	uint32_t time;
	uint32_t last;
	uint64_t recording_id;
	const char *host;
	int32_t pid;
	const char *backend;
	uint64_t rate;
	uint64_t period;
	enum row_completeness partial;
	uint64_t context_id;
	const struct buffer *context; /* the columns from `unit` to `label_values` */
};

/* Sorts by stack. */
void stack_sums_sort(struct stack_sum *sums, size_t count);

/* The columns from `samples` on. */
void stack_sums_write(struct buffer *output, const struct stack_sum *sums, size_t count);

/* The `version` of a row into which `additions` samples went. */
uint64_t sample_row_version(uint64_t additions, bool partial, bool replace);

/* Appends the row, or several that share its sums if one could be too large for a request. */
void sample_row_write(struct row_list *rows, struct row_head head, uint64_t additions,
		      const struct stack_sum *sums, size_t count);
