#include "profile/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/text.h"

enum { MAX_FILE_MIB = 16, MAX_KEPT_SIZE = 32 << 20 };

void source_files_deinit(struct source_files *files)
{
	dictionary_deinit(&files->recent);
	arena_deinit(&files->arena);
}

/* The caller frees the path. */
static char *locate(const struct text_list *folders, const char *path)
{
	for (size_t i = 0; i < folders->count; i++) {
		for (const char *end = path; end; end = strchr(end, '/')) {
			struct stat status;

			end += strspn(end, "/");
			AUTO_FREE char *candidate = text_format("%s/%s", folders->items[i], end);
			if (stat(candidate, &status) == 0 && S_ISREG(status.st_mode))
				return TAKE(candidate);
		}
	}
	return text_copy(path);
}

static void index_lines(struct arena *arena, struct source_file *file, size_t size)
{
	bool has_mark = text_begins(cursor_over(file->bytes, size), BYTE_ORDER_MARK);
	size_t first = has_mark ? strlen(BYTE_ORDER_MARK) : 0;

	for (size_t i = first; i < size; i++)
		file->line_count += file->bytes[i] == '\n' || i + 1 == size;

	uint32_t *starts = arena_allocate(arena, file->line_count + 1, sizeof(*starts));
	file->starts = starts;
	*starts++ = (uint32_t)first;
	for (size_t i = first; i < size; i++)
		if (file->bytes[i] == '\n' || i + 1 == size)
			*starts++ = (uint32_t)i + 1;
}

/* Reads no more than the file claims to hold, which for the endless ones in /proc is nothing. */
static struct error *read_file(struct arena *arena, struct source_file *file)
{
	struct stat status;

	if (stat(file->path, &status) != 0)
		return error_system(errno, "cannot read %s", file->path);
	if (!S_ISREG(status.st_mode))
		return error_create("cannot read %s: it is not a regular file", file->path);
	if (status.st_size > MAX_FILE_MIB << 20)
		return error_create("cannot read %s: it is over %d MiB", file->path, MAX_FILE_MIB);

	AUTO_CLOSE int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	uint8_t *bytes = arena_allocate(arena, (size_t)status.st_size, 1);
	ssize_t size = descriptor < 0 ? -1 : read(descriptor, bytes, (size_t)status.st_size);
	if (size < 0)
		return error_system(errno, "cannot read %s", file->path);
	file->bytes = bytes;
	file->modified = status.st_mtime;
	index_lines(arena, file, (size_t)size);
	return NULL;
}

struct error *source_files_find(struct source_files *files, const char *path,
				const struct source_file **result)
{
	*result = dictionary_at_text(&files->recent, path)->constant;
	if (*result)
		return NULL;
	if (files->arena.size > MAX_KEPT_SIZE)
		source_files_deinit(files);

	AUTO_FREE char *found = locate(files->folders, path);
	struct source_file *file = arena_allocate(&files->arena, 1, sizeof(*file));
	file->path = arena_text(&files->arena, found);
	TRY(read_file(&files->arena, file));
	dictionary_at_text(&files->recent, path)->constant = file;
	*result = file;
	return NULL;
}

struct source_line source_file_line(const struct source_file *file, size_t number)
{
	struct source_line line = { file->bytes + file->starts[number - 1],
				    file->starts[number] - file->starts[number - 1] };

	while (line.size > 0 &&
	       (line.bytes[line.size - 1] == '\n' || line.bytes[line.size - 1] == '\r'))
		line.size--;
	return line;
}
