/* A perf.data, followed as far as the stream. */
#include <sys/mman.h>
#include <unistd.h>

#include "prof-import/import.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct error *discard(struct sink *sink UNUSED, const void *bytes UNUSED, size_t size UNUSED)
{
	return NULL;
}

static void ignore(const char *format UNUSED, ...)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_CLOSE int file = memfd_create("perf.data", 0);
	AUTO_FREE char *path = text_format("/proc/self/fd/%d", file);
	AUTO(error) partial = NULL;

	/* The paths in the input lead nowhere, so that no run depends on this machine's files. */
	if (write(file, bytes, size) == (ssize_t)size)
		error_destroy(import_perf_data(&(struct import_options){ .path = path,
									 .sysroot = "/dev/null",
									 .notice = ignore },
					       &(struct sink){ discard }, &partial));
	return 0;
}
