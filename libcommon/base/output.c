#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error *write_all(struct sink *sink, const void *bytes, size_t size)
{
	struct output *output = CONTAINER_OF(sink, struct output, sink);
	struct pollfd writable = { .fd = output->descriptor, .events = POLLOUT };

	for (size_t done = 0; done < size;) {
		ssize_t written =
			write(output->descriptor, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN) /* another holder of the pipe made it non-blocking */
			poll(&writable, 1, -1);
		else if (errno != EINTR)
			return error_system(errno, "cannot write %s", output->name);
	}
	return NULL;
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/* `existing` describes the file to be replaced, if there is one. */
static int open_draft(struct output *output, const struct stat *existing, unsigned flags)
{
	if (existing && faccessat(AT_FDCWD, output->name, W_OK, AT_EACCESS) != 0)
		return -1;
	output->destination = existing ? realpath(output->name, NULL) : text_copy(output->name);
	if (!output->destination)
		return -1;

	int folder_length = (int)(text_basename(output->destination) - output->destination);
	AUTO_FREE char *draft = text_format("%.*s.prof-XXXXXX", folder_length, output->destination);
	int descriptor = mkostemp(draft, O_CLOEXEC);
	if (descriptor < 0)
		return -1;
	output->draft = TAKE(draft);
	if (!(flags & OUTPUT_PRIVATE))
		fchmod(descriptor, existing ? existing->st_mode & 0777 : usual_mode());
	return descriptor;
}

static int open_file(struct output *output, unsigned flags)
{
	struct stat status;
	bool exists = stat(output->name, &status) == 0;
	bool regular = !exists || S_ISREG(status.st_mode);
	/* These name a descriptor that the caller holds, and would not follow it to a new file. */
	bool inherited = !strcmp(output->name, "/dev/stdout") ||
			 !strcmp(output->name, "/dev/stderr") ||
			 text_has_prefix(output->name, "/dev/fd/");

	bool is_dangling_link = !exists && lstat(output->name, &status) == 0;

	if (regular && !inherited && !is_dangling_link && !(flags & OUTPUT_IN_PLACE))
		return open_draft(output, exists ? &status : NULL, flags);
	int descriptor = open(output->name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY,
			      flags & OUTPUT_PRIVATE ? 0600 : 0666);
	if (descriptor >= 0 && exists && regular && (flags & OUTPUT_PRIVATE))
		fchmod(descriptor, 0600);
	return descriptor;
}

struct error *output_open(const char *path, unsigned flags, struct output **result)
{
	AUTO(output) output = memory_allocate(1, sizeof(*output));
	bool standard = !path || !strcmp(path, "-");

	output->sink.write = write_all;
	output->name = text_copy(standard ? "standard output" : path);
	output->descriptor = standard ? STDOUT_FILENO : open_file(output, flags);
	if (output->descriptor < 0)
		return error_system(errno, "cannot write %s", output->name);
	if ((flags & OUTPUT_BINARY) && isatty(output->descriptor))
		return error_advise(error_create("cannot write binary data to a terminal"),
				    "Name a file with -o, or pipe the output to another command.");
	*result = TAKE(output);
	return NULL;
}

void output_destroy(struct output *output)
{
	if (!output)
		return;
	if (output->descriptor >= 0 && output->descriptor != STDOUT_FILENO)
		close(output->descriptor);
	if (output->draft)
		unlink(output->draft);
	buffer_deinit(&output->buffer);
	free(output->name);
	free(output->draft);
	free(output->destination);
	free(output);
}

struct error *output_flush(struct output *output)
{
	size_t size = output->buffer.size;

	output->buffer.size = 0;
	return write_all(&output->sink, output->buffer.bytes, size);
}

struct error *output_drain(struct output *output)
{
	struct buffer *buffer = &output->buffer;

	if (buffer->size < 65536)
		return NULL;
	uint8_t last = buffer->bytes[--buffer->size];

	TRY(output_flush(output));
	buffer_add_byte(buffer, last);
	return NULL;
}

struct error *output_commit(struct output *output)
{
	TRY(output_flush(output));
	int descriptor = output->descriptor;
	output->descriptor = -1;
	if (close(descriptor) != 0 || (output->draft && rename(output->draft, output->destination)))
		return error_system(errno, "cannot write %s", output->name);
	free(TAKE(output->draft));
	return NULL;
}
