/*
 * Reads the memory of a target, which is untrusted: an address may be anything, and a read that
 * fails gives zeros. Pages are cached, because each read of another process is a system call.
 * All targets are 64-bit and little-endian.
 */
#pragma once

#include <stdbool.h>
#include <sys/uio.h>

#include "base/buffer.h"
#include "base/table.h"

/* Where the bytes come from: a live process, or the input of a test. */
struct memory_source {
	/*
	 * Fills local[i] from the target's range remote[i], as process_vm_readv(2) does. Stops at
	 * the first range that cannot be read, and returns how many were.
	 */
	size_t (*read)(struct memory_source *source, const struct iovec *local,
		       const struct iovec *remote, size_t count);
	/* An O_PATH descriptor of a file as the target sees it, or -1. May be NULL. */
	int (*open_path)(struct memory_source *source, const char *path);
};

/* Copies one range, past any cache. */
static inline bool memory_source_copy(struct memory_source *source, uint64_t address, void *bytes,
				      size_t size)
{
	return source->read(source, &(struct iovec){ bytes, size },
			    &(struct iovec){ (void *)(uintptr_t)address, size }, 1);
}

/* Set `source` and zero the rest. */
struct target_memory {
	struct memory_source *source;
	size_t page_limit;    /* may be set too, by a user that reads far more than one stack */
	struct read_log *log; /* if set, it gets each read of up to 8 bytes */
	bool failed; /* set by a read that fails, and cleared only by the user or by a refresh */

	struct cached_page *pages;
	size_t page_count;
	size_t drops;		 /* how often the cache has been emptied */
	struct table by_address; /* of the cached pages */
};

void target_memory_deinit(struct target_memory *memory);

/* Forgets all cached pages, since the target has run on, and clears `failed`. */
void target_memory_forget(struct target_memory *memory);

/*
 * As target_memory_forget(), and then fetches in one system call the pages that were used since
 * the last refresh. One stack mostly lies on the same pages as the one before.
 */
void target_memory_refresh(struct target_memory *memory);

/* Copies `size` bytes. If any cannot be read, all are zero, `failed` is set, and false returned. */
bool target_read(struct target_memory *memory, uint64_t address, void *bytes, size_t size);

/* An unsigned integer of `size` bytes, at most 8. */
static inline uint64_t target_integer(struct target_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;

	target_read(memory, address, &value, size);
	return value;
}

static inline uint8_t target_u8(struct target_memory *memory, uint64_t address)
{
	return (uint8_t)target_integer(memory, address, 1);
}

static inline uint16_t target_u16(struct target_memory *memory, uint64_t address)
{
	return (uint16_t)target_integer(memory, address, 2);
}

static inline uint32_t target_u32(struct target_memory *memory, uint64_t address)
{
	return (uint32_t)target_integer(memory, address, 4);
}

static inline uint64_t target_u64(struct target_memory *memory, uint64_t address)
{
	return target_integer(memory, address, 8);
}

/* Appends `size` bytes to `buffer`. A size over `limit` fails like a bad address. */
bool target_append(struct target_memory *memory, uint64_t address, uint64_t size, size_t limit,
		   struct buffer *buffer);

/* Appends a C string without its NUL. One that is longer than `limit` fails. */
bool target_append_text(struct target_memory *memory, uint64_t address, size_t limit,
			struct buffer *buffer);
