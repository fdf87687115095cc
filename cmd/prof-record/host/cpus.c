#include "prof-record/host/cpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool cpus_read_list(struct host *host, const char *path, struct id_list *cpus)
{
	SCOPED(buffer) text = { 0 };

	cpus->count = 0;
	if (!procfs_read(host, &text, "%s", path))
		return false;
	for (char *rest = buffer_text(&text); rest && *rest > ' ';) {
		char *range = strsep(&rest, ",");
		long first = strtol(range, &range, 10);
		long last = *range == '-' ? strtol(range + 1, NULL, 10) : first;

		for (long number = first; number <= last; number++)
			*PUSH(cpus) = (int32_t)number;
	}
	return true;
}

/* The kernel removes this folder with the CPU, and makes it anew. */
uint64_t cpus_generation(int cpu)
{
	AUTO_FREE char *path = text_format("/sys/devices/system/cpu/cpu%d/topology", cpu);
	struct stat folder;

	return stat(path, &folder) == 0 ? folder.st_ino : 0;
}

struct error *cpus_list_present(struct host *host, struct id_list *cpus)
{
	SCOPED(buffer) text = { 0 };

	if (cpus_read_list(host, "/sys/devices/system/cpu/present", cpus) && cpus->count)
		return NULL;

	/* Without /sys, there is a line for each that is online. */
	if (!procfs_read(host, &text, "/proc/stat"))
		return error_advise(error_system(errno, "cannot list the CPUs"), "Mount /proc.");
	for (const char *line = buffer_text(&text); (line = strstr(line, "\ncpu"));) {
		line += strlen("\ncpu");
		*PUSH(cpus) = (int32_t)strtol(line, NULL, 10);
	}
	return cpus->count ? NULL : error_create("cannot list the CPUs: /proc/stat has none");
}
