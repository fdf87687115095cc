#include "runtimes/go/values.h"

#include "runtimes/user_tasks.h"

/* A string is an address and a length, and a slice has its capacity after those. */
enum { WORD = 8, LENGTH = 8, CAPACITY = 16, STRING_SIZE = 16, PAIR_SIZE = 2 * STRING_SIZE };

enum { MAX_GO_LABELS = 32, MAX_SEARCHED_SIZE = 64 << 20 };

/* A map of strings to strings, up to Go 1.23. A bucket begins with a byte of hash for each slot. */
enum { MAP_LOG2_BUCKETS = 9, MAP_BUCKETS = 16, MAP_OLD_BUCKETS = 24, MAX_LOG2_BUCKETS = 4 };
enum { SLOTS = 8, LEAST_USED_HASH = 5, BUCKET_OVERFLOW = SLOTS + SLOTS * PAIR_SIZE };

static bool is_goroutine(struct target_memory *memory, const struct go_layout *layout,
			 uint64_t slot)
{
	uint64_t g = target_u64(memory, slot);

	return g && target_u64(memory, g + layout->g_sched + GOBUF_G) == g;
}

/* allgs is the only slice of goroutines in .bss. */
uint64_t go_find_allgs(struct target_memory *memory, struct address_range bss,
		       const struct go_layout *layout)
{
	for (uint64_t at = bss.start; at < MIN(bss.end, bss.start + MAX_SEARCHED_SIZE);
	     at += WORD) {
		uint64_t length = 0;

		if (!target_read(memory, at + LENGTH, &length, sizeof(length)))
			break;
		if (length < 2)
			continue;
		uint64_t capacity = target_u64(memory, at + CAPACITY);
		uint64_t items = target_u64(memory, at);

		if (length <= capacity && capacity <= MAX_USER_TASKS &&
		    is_goroutine(memory, layout, items) &&
		    is_goroutine(memory, layout, items + (length - 1) * WORD))
			return at;
	}
	return 0;
}

/* Appends a Go string and a NUL. A string that holds a NUL is cut there. */
static void append_string(struct target_memory *memory, uint64_t string, struct buffer *text)
{
	uint64_t length = target_u64(memory, string + LENGTH);
	size_t start = text->size;

	target_append(memory, target_u64(memory, string), MIN(length, MAX_RUNTIME_TEXT),
		      MAX_RUNTIME_TEXT, text);
	text->size = start + strlen(buffer_text(text) + start);
	buffer_add_byte(text, 0);
}

char *go_wait_reason(struct target_memory *memory, uint64_t reasons, uint8_t reason)
{
	SCOPED(buffer) text = { 0 };

	if (reasons)
		append_string(memory, reasons + (uint64_t)reason * STRING_SIZE, &text);
	return buffer_take_text(&text);
}

/* The numbers of the reasons change between releases, but for the first few. */
uint64_t go_find_wait_reasons(struct target_memory *memory, struct address_range data)
{
	static const char first[] = "GC assist marking";

	for (uint64_t at = data.start; at < MIN(data.end, data.start + MAX_SEARCHED_SIZE);
	     at += WORD) {
		if (target_u64(memory, at + STRING_SIZE + LENGTH) != strlen(first))
			continue;
		AUTO_FREE char *text = go_wait_reason(memory, at, 1);

		if (!strcmp(text, first))
			return at;
	}
	return 0;
}

/* Appends the labels of `count` buckets and of their overflow, as long as there is `room`. */
static void append_buckets(struct target_memory *memory, uint64_t buckets, uint64_t count,
			   size_t *room, struct buffer *text)
{
	for (uint64_t i = 0; buckets && i < count; i++) {
		uint64_t bucket = buckets + i * (BUCKET_OVERFLOW + WORD);

		for (size_t links = 0; bucket && links < MAX_GO_LABELS / SLOTS; links++) {
			for (uint64_t slot = 0; slot < SLOTS && *room; slot++) {
				uint64_t key = bucket + SLOTS + slot * STRING_SIZE;

				if (target_u8(memory, bucket + slot) < LEAST_USED_HASH)
					continue;
				append_string(memory, key, text);
				append_string(memory, key + (uint64_t)SLOTS * STRING_SIZE, text);
				--*room;
			}
			bucket = target_u64(memory, bucket + BUCKET_OVERFLOW);
		}
	}
}

/* A map that has grown still has some of its entries in the old buckets. */
static void append_map(struct target_memory *memory, uint64_t map, struct buffer *text)
{
	unsigned log2_count = target_u8(memory, map + MAP_LOG2_BUCKETS);
	uint64_t count = UINT64_C(1) << MIN(log2_count, MAX_LOG2_BUCKETS);
	size_t room = MAX_GO_LABELS;

	append_buckets(memory, target_u64(memory, map + MAP_BUCKETS), count, &room, text);
	append_buckets(memory, target_u64(memory, map + MAP_OLD_BUCKETS), count / 2, &room, text);
}

void go_append_labels(struct target_memory *memory, const struct go_layout *layout, uint64_t labels,
		      struct buffer *text)
{
	uint64_t items = target_u64(memory, labels);

	if (layout->minor < 24) {
		append_map(memory, items, text);
		return;
	}

	uint64_t count = target_u64(memory, labels + LENGTH);

	for (uint64_t i = 0; i < 2 * MIN(count, MAX_GO_LABELS); i++)
		append_string(memory, items + i * STRING_SIZE, text);
}
