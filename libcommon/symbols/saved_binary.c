#include "symbols/saved_binary.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/output.h"
#include "symbols/cache_folder.h"

enum { MAX_SAVED_SIZE = 1 << 30 };

/* Returns NULL if the user has no cache. The caller frees the result. */
static char *path_of(const struct binary_identity *identity, bool creates_cache)
{
	AUTO_FREE char *cache = cache_folder_find(creates_cache);
	SCOPED(buffer) path = { 0 };

	if (!cache)
		return NULL;
	buffer_printf(&path, "%s/binaries/", cache);
	if (identity->build_id_size)
		buffer_add_hex(&path, identity->build_id, identity->build_id_size);
	else
		buffer_printf(&path, "%" PRIu64 "-%" PRId64 "-%s", identity->size, identity->time,
			      text_basename(identity->path));
	return buffer_take_text(&path);
}

/* The copy gets the time of the original, which identifies a file that has no build id. */
static struct error *copy_file(const struct elf_file *elf, const char *path)
{
	const struct timespec time = { elf->time / SECOND, elf->time % SECOND };
	AUTO(output) output = NULL;

	TRY(output_open(path, OUTPUT_PRIVATE, &output));
	for (off_t done = 0; (uint64_t)done < elf->size;)
		if (sendfile(output->descriptor, elf->descriptor, &done,
			     elf->size - (uint64_t)done) <= 0)
			return error_system(errno, "cannot copy %s", elf->name);
	futimens(output->descriptor, (struct timespec[]){ { .tv_nsec = UTIME_NOW }, time });
	return output_commit(output);
}

void saved_binary_store(const struct elf_file *elf)
{
	AUTO_FREE char *path =
		path_of(&(struct binary_identity){ elf->name, elf->build_id, elf->build_id_size,
						   elf->size, elf->time },
			true);

	if (!path || elf->descriptor < 0 || elf->size > MAX_SAVED_SIZE || access(path, F_OK) == 0)
		return;

	AUTO_FREE char *folder = folder_of(path);

	mkdir(folder, S_IRWXU);
	cache_folder_trim(folder, MAX_SAVED_SIZE - elf->size);
	error_destroy(copy_file(elf, path));
}

void saved_binary_add_candidate(struct candidates *candidates,
				const struct binary_identity *identity)
{
	char *path = path_of(identity, false);

	if (path)
		*PUSH(candidates) = path;
}
