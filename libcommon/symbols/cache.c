/* A file has the CRC-32 of all that follows, the stamp, and then addresses with their locations. */
#include "symbols/cache.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/hash.h"
#include "symbols/cache_folder.h"
#include "symbols/location_code.h"

enum { CHECKSUM_SIZE = 4, STAMP_SIZE = 8, MAX_HELD_SIZE = 16 << 20 };

struct location_cache {
	const char *folder;
	char *name;
	uint64_t stamp;
	struct buffer content; /* as it was read; it holds the texts */
	struct table locations;
	struct arena arena;
	bool is_dirty;
};

/* Unlike the time of modification, that of change cannot be set back. */
static uint64_t stamp_status(uint64_t stamp, const struct stat *status)
{
	stamp = hash_number(hash_number(stamp, status->st_ino), (uint64_t)status->st_size);
	return hash_bytes(stamp, &status->st_ctim, sizeof(status->st_ctim));
}

static bool make_stamp(const struct binary_files *files, uint64_t *stamp)
{
	const struct elf_file *const sources[] = { files->binary, files->debug, files->supplement };
	struct stat status;

	if (stat("/proc/self/exe", &status) != 0)
		return false;
	*stamp = stamp_status(0, &status);
	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		status = (struct stat){ 0 };
		if (sources[i] && fstat(sources[i]->descriptor, &status) != 0)
			return false;
		*stamp = stamp_status(*stamp, &status);
	}
	return true;
}

static uint32_t checksum_of(const struct buffer *content)
{
	return (uint32_t)crc32_z(0, content->bytes + CHECKSUM_SIZE, content->size - CHECKSUM_SIZE);
}

static void keep(struct location_cache *cache, uint64_t address, struct source_location location)
{
	table_put(&cache->locations, address,
		  arena_copy(&cache->arena, &location, sizeof(location)));
}

static bool load(struct location_cache *cache)
{
	SCOPED(location_decoder) decoder = { 0 };

	if (!cache_folder_read(cache->folder, cache->name, &cache->content))
		return false;
	struct cursor bytes = cursor_over(cache->content.bytes, cache->content.size);
	uint32_t checksum = cursor_u32(&bytes);

	if (cursor_u64(&bytes) != cache->stamp || bytes.failed ||
	    checksum != checksum_of(&cache->content))
		return false;
	/* A file that has filled up is begun afresh, or it would never learn what is hot now. */
	while (cursor_left(&bytes) && cache->arena.size < MAX_HELD_SIZE) {
		uint64_t address = cursor_uleb(&bytes);

		keep(cache, address, location_decode(&decoder, &bytes, &cache->arena));
	}
	return !bytes.failed && cache->arena.size < MAX_HELD_SIZE;
}

static void forget(struct location_cache *cache)
{
	table_deinit(&cache->locations);
	arena_deinit(&cache->arena);
	buffer_deinit(&cache->content);
}

struct location_cache *cache_open(const char *folder, const struct binary_files *files,
				  enum naming naming)
{
	const struct elf_file *dwarf = binary_files_dwarf(files);
	struct buffer name = { 0 };
	uint64_t stamp;

	if (!dwarf || !dwarf->build_id_size || !make_stamp(files, &stamp))
		return NULL;
	struct location_cache *cache = memory_allocate(1, sizeof(*cache));

	cache->folder = folder;
	cache->stamp = stamp;
	buffer_add_hex(&name, dwarf->build_id, dwarf->build_id_size);
	if (naming == NAMES_OF_ADDR2LINE)
		buffer_add_text(&name, ".addr2line");
	cache->name = buffer_take_text(&name);
	if (!load(cache))
		forget(cache);
	return cache;
}

void cache_destroy(struct location_cache *cache)
{
	if (!cache)
		return;
	forget(cache);
	free(cache->name);
	free(cache);
}

const struct source_location *cache_get(const struct location_cache *cache, uint64_t address)
{
	return table_get(&cache->locations, address);
}

void cache_put(struct location_cache *cache, uint64_t address,
	       const struct source_location *location)
{
	struct source_location copy = *location;

	if (cache->arena.size >= MAX_HELD_SIZE)
		return;
	copy.places = arena_copy(&cache->arena, copy.places, copy.count * sizeof(*copy.places));
	keep(cache, address, copy);
	cache->is_dirty = true;
}

void cache_save(const struct location_cache *cache)
{
	SCOPED(location_encoder) encoder = { 0 };
	SCOPED(buffer) content = { 0 };

	if (!cache->is_dirty)
		return;
	buffer_add_fixed(&content, 0, CHECKSUM_SIZE);
	buffer_add_fixed(&content, cache->stamp, STAMP_SIZE);
	TABLE_FOR_EACH(item, &cache->locations) {
		buffer_add_uleb(&content, item->key);
		location_encode(&encoder, item->pointer, &content);
	}
	uint32_t checksum = checksum_of(&content);

	memcpy(content.bytes, &checksum, CHECKSUM_SIZE);
	cache_folder_write(cache->folder, cache->name, &content);
}
