#include "process/binary_set.h"

#include "base/hash.h"
#include "observation/mapping.h"

void binary_set_deinit(struct binary_set *set)
{
	TABLE_FOR_EACH(entry, &set->all)
		binary_destroy(entry->pointer);
	table_deinit(&set->all);
	table_deinit(&set->current);
}

static uint64_t identity(const struct observed_mapping *mapping, unsigned flags)
{
	/* A 32-bit process has another vdso under the same name. */
	const uint64_t numbers[] = { flags & MODULE_MAIN, mapping->device, mapping->inode,
				     !mapping->inode && mapping->start <= UINT32_MAX };
	uint64_t hash = hash_keyed(0, mapping->path, strlen(mapping->path));

	hash = hash_keyed(hash, mapping->build_id, mapping->build_id_size);
	return hash_keyed(hash, numbers, sizeof(numbers));
}

/* A file that was not found may be within reach of the process that maps it next. */
static bool is_stale(const struct binary *binary)
{
	return binary->failure || (binary->elf && mapped_file_has_changed(binary->elf));
}

struct binary *binary_set_find(struct binary_set *set, const struct observation *mapping,
			       unsigned flags)
{
	uint64_t key = identity(&mapping->mapping, flags);
	struct binary *binary = table_get(&set->current, key);

	if (!binary || is_stale(binary)) {
		binary = binary_create(set->host, mapping, flags);
		table_put(&set->current, key, binary);
		table_put(&set->all, (uintptr_t)binary, binary);
	}
	/* By its first sample the file may be gone, and the process too. */
	if (set->host->has_spare_descriptors && set->host->has_spare_descriptors(set->host))
		binary_open(binary, mapping->tid);
	binary->was_idle = false;
	return binary;
}

void binary_set_prune(struct binary_set *set)
{
	SCOPED(table) before = set->all;

	set->all = (struct table){ 0 };
	TABLE_FOR_EACH(entry, &before) {
		struct binary *binary = entry->pointer;

		if (binary->users || !binary->was_idle) {
			binary->was_idle = !binary->users;
			binary_review(binary);
			table_put(&set->all, entry->key, binary);
			continue;
		}

		uint64_t key = identity(&binary->origin->mapping, binary->flags);
		if (table_get(&set->current, key) == binary)
			table_remove(&set->current, key);
		binary_destroy(binary);
	}
}

size_t binary_set_cache_size(const struct binary_set *set)
{
	size_t size = 0;

	TABLE_FOR_EACH(entry, &set->all) {
		const struct binary *binary = entry->pointer;

		size += binary->sites ? site_table_size(binary->sites) : 0;
	}
	return size;
}

void binary_set_forget(struct binary_set *set)
{
	TABLE_FOR_EACH(entry, &set->all)
		binary_forget(entry->pointer);
}
