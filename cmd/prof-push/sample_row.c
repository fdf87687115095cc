#include "sample_row.h"

#include <stdlib.h>

#include "base/clock.h"
#include "clickhouse/sip_hash.h"

/* The column `version` has these fields, and between them one bit that says "not partial". */
enum { ADDITION_BITS = 20, PRECEDENCE_BITS = 43 };

/* So many distinct stacks take under 200 kB. Stored ids depend on it, so it must never change. */
enum { ADDITIONS_PER_PIECE = 8192 };

enum { BUCKET_BITS = 8, BUCKETS = 1 << BUCKET_BITS };

static int compare_sums(const void *first, const void *second)
{
	uint64_t left = ((const struct stack_sum *)first)->stack;
	uint64_t right = ((const struct stack_sum *)second)->stack;

	return COMPARE(left, right);
}

/* Ids are hashes, so a pass by their top bits leaves few that are out of order. */
void stack_sums_sort(struct stack_sum *sums, size_t count)
{
	if (count == 0)
		return;
	AUTO_FREE struct stack_sum *copy = memory_resize(NULL, count, sizeof(*copy));
	size_t starts[BUCKETS + 1] = { 0 };

	for (size_t i = 0; i < count; i++) {
		copy[i] = sums[i];
		starts[sums[i].stack >> (64 - BUCKET_BITS)]++;
	}
	for (size_t i = 1; i <= BUCKETS; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < count; i++)
		sums[--starts[copy[i].stack >> (64 - BUCKET_BITS)]] = copy[i];
	for (size_t i = 0; i < BUCKETS; i++)
		SORT(sums + starts[i], starts[i + 1] - starts[i], compare_sums);
}

void stack_sums_write(struct buffer *output, const struct stack_sum *sums, size_t count)
{
	struct stack_sum total = { 0 };

	for (size_t i = 0; i < count; i++) {
		total.count += sums[i].count;
		total.weight += sums[i].weight;
	}
	buffer_add_fixed(output, total.count, 8);
	buffer_add_fixed(output, total.weight, 8);
	buffer_add_uleb(output, count);
	for (size_t i = 0; i < count; i++)
		buffer_add(output, &sums[i].stack, sizeof(uint64_t));
	buffer_add_uleb(output, count);
	for (size_t i = 0; i < count; i++)
		buffer_add(output, &sums[i].count, sizeof(uint64_t));
	buffer_add_uleb(output, count);
	for (size_t i = 0; i < count; i++)
		buffer_add(output, &sums[i].weight, sizeof(uint64_t));
}

/*
 * Of a row's copies, the one with the most samples wins, then one that is not partial, then the
 * latest that was pushed with --replace, and then the earliest. A row in pieces counts one sample
 * more, since release 1.0.0 stored it whole, under the id of its first piece.
 */
uint64_t sample_row_version(uint64_t additions, bool partial, bool replace)
{
	const uint64_t most_additions = (UINT64_C(1) << ADDITION_BITS) - 1;
	const uint64_t middle = UINT64_C(1) << (PRECEDENCE_BITS - 1);
	uint64_t rank = MIN(additions + (additions > ADDITIONS_PER_PIECE), most_additions);
	uint64_t now = (uint64_t)(clock_read(CLOCK_REALTIME) / MILLISECOND) % middle;

	return (2 * rank + !partial) << PRECEDENCE_BITS | (replace ? middle + now : middle - now);
}

static void write_head(struct buffer *output, const struct row_head *head)
{
	buffer_add_fixed(output, head->id, 8);
	buffer_add_fixed(output, head->pushed, 2);
	buffer_add_fixed(output, head->version, 8);
	row_binary_add_text(output, head->service);
	buffer_add_fixed(output, head->time, 4);
	buffer_add_fixed(output, head->last, 4);
	buffer_add_fixed(output, head->recording_id, 8);
	row_binary_add_text(output, head->host);
	buffer_add_fixed(output, (uint32_t)head->pid, 4);
	row_binary_add_text(output, head->backend);
	buffer_add_fixed(output, head->rate, 8);
	buffer_add_fixed(output, head->period, 8);
	buffer_add_byte(output, (uint8_t)head->partial);
	buffer_add_fixed(output, head->context_id, 8);
	buffer_add(output, head->context->bytes, head->context->size);
}

/*
 * The number of pieces follows the samples and not the stacks, which depend on names. So the copy
 * of a row that wins has a piece to replace each one of every other copy.
 */
void sample_row_write(struct row_list *rows, struct row_head head, uint64_t additions,
		      const struct stack_sum *sums, size_t count)
{
	do {
		size_t share = MIN(count, (size_t)ADDITIONS_PER_PIECE);

		write_head(&rows->bytes, &head);
		stack_sums_write(&rows->bytes, sums, share);
		row_list_end_row(rows);
		sums = share ? sums + share : sums;
		count -= share;
		additions -= MIN(additions, (uint64_t)ADDITIONS_PER_PIECE);
		head.id = sip_hash(&head.id, sizeof(head.id));
	} while (additions > 0);
}
