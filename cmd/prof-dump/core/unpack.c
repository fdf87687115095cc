/* Opens a core file as people keep it: plain, compressed as systemd does, or in a pipe. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/source.h"
#include "prof-dump/core/core.h"

enum { BLOCK_SIZE = 4096 };

static bool is_zeros(const uint8_t *bytes, size_t size)
{
	return !bytes[0] && !memcmp(bytes, bytes + 1, size - 1);
}

/* Most of a core file is stack that was never used. That becomes holes, which cost no space. */
static struct error *copy_sparsely(struct source *source, int file)
{
	struct cursor window;
	off_t offset = 0;

	for (;;) {
		TRY(source_peek(source, BLOCK_SIZE, &window));

		size_t size = MIN(cursor_left(&window), BLOCK_SIZE);

		if (!size)
			break;
		if (is_zeros(window.next, size))
			source_allow_expansion(source, size);
		else if (errno = ENOSPC, pwrite(file, window.next, size, offset) != (ssize_t)size)
			return error_system(errno, "cannot write a temporary copy");
		source_consume(source, size);
		offset += (off_t)size;
	}
	return ftruncate(file, offset) == 0 ? NULL :
					      error_system(errno, "cannot write a temporary copy");
}

/* The copy gets the original's time, with which those of the mapped files are compared. */
static struct error *open_copy(struct source *source, const struct stat *original,
			       struct elf_file **result)
{
	const char *folder = getenv("TMPDIR");
	AUTO_FREE char *path = text_format("%s/core.XXXXXX", folder && *folder ? folder : "/tmp");
	AUTO_CLOSE int file = mkostemp(path, O_CLOEXEC);

	if (file < 0)
		return error_system(errno, "cannot create %s", path);
	unlink(path);
	TRY(error_wrap(copy_sparsely(source, file), "%s", source_name(source)));
	if (original)
		futimens(file, (struct timespec[]){ original->st_atim, original->st_mtim });
	return elf_file_adopt(dup(file), source_name(source), result);
}

struct error *core_unpack(const char *path, struct elf_file **result)
{
	AUTO(source) source = NULL;
	struct cursor start;
	struct stat status;

	TRY(source_open(path, &source));
	TRY(error_wrap(source_begin_piece(source), "%s", source_name(source)));
	TRY(error_wrap(source_peek(source, SELFMAG, &start), "%s", source_name(source)));
	if (!cursor_could_begin(start, ELFMAG, SELFMAG))
		return error_advise(error_create("%s is not a core file", source_name(source)),
				    "Give one of the kernel's or of gcore, or a process with -p.");

	bool is_file =
		strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);

	if (is_file && !source_is_compressed(source))
		return elf_file_open(path, result);
	return open_copy(source, is_file ? &status : NULL, result);
}
