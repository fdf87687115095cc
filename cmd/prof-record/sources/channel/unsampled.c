#include "prof-record/sources/channel/unsampled.h"

#include "base/clock.h"
#include "base/hash.h"
#include "observation/mapping.h"
#include "runtimes/runtime.h"

/* A program that has done less, such as a shell that waits for the script, is not missed. */
#define MIN_WORK (20 * MILLISECOND)

/* An interpreter's start-up is over after this much CPU time, or when it sleeps at this age. */
#define STARTUP_WORK (500 * MILLISECOND)
#define STARTUP_AGE SECOND

enum { MAX_NAMES = 5, MAX_SETTLED = 1 << 16 };

void unsampled_programs_deinit(struct unsampled_programs *programs)
{
	buffer_deinit(&programs->names);
	table_deinit(&programs->settled);
	table_deinit(&programs->named);
}

static bool holds_language(const struct unsampled_programs *programs, int32_t pid,
			   const struct observed_mapping *mapping, bool is_main)
{
	AUTO(elf_file) elf = NULL;

	if (is_main || runtime_may_be_library(mapping->path))
		error_destroy(programs->host->open_mapped_file(programs->host, pid, mapping, &elf));
	if (!elf)
		return false;

	SCOPED(runtime_image) image = { .elf = elf, .path = mapping->path, .is_main = is_main };
	const struct runtime_kind *kind = runtime_recognize(&image);

	return kind && strcmp(kind->name, programs->language) == 0;
}

static bool is_interpreter(const struct unsampled_programs *programs, int32_t pid, char *maps)
{
	struct observed_mapping mapping;
	bool is_main = true;

	while (maps) {
		if (!procfs_parse_mapping(strsep(&maps, "\n"), &mapping) ||
		    !mapping_has_file(&mapping))
			continue;
		if (holds_language(programs, pid, &mapping, is_main))
			return true;
		is_main = false;
	}
	return false;
}

static void add_name(struct unsampled_programs *programs, const char *name)
{
	uint64_t key = hash_text(0, name);

	if (programs->named.count > MAX_NAMES || table_get_number(&programs->named, key))
		return;
	buffer_printf(&programs->names, "%s%s", programs->names.size ? ", " : "",
		      programs->named.count < MAX_NAMES ? name : "and more");
	table_put_number(&programs->named, key, true);
}

void unsampled_programs_examine(struct unsampled_programs *programs, int32_t pid)
{
	struct host *host = programs->host;
	struct task_status status;
	struct observed_process_clock clock;

	if (!procfs_read_status(host, pid, pid, &status) || !procfs_read_clock(host, pid, &clock))
		return;

	uint64_t key =
		hash_number(hash_number(status.image, (uint32_t)pid), (uint64_t)status.start);
	int64_t age = host->read_clock(host, CLOCK_BOOTTIME) - status.start;
	bool has_started = clock.own >= STARTUP_WORK || (age >= STARTUP_AGE && status.state == 'S');
	bool has_worked = clock.own >= MIN_WORK;
	SCOPED(buffer) maps = { 0 };

	if ((!has_started && !has_worked) ||
	    table_get_number(&programs->settled, key) > has_worked ||
	    !procfs_read(host, &maps, "/proc/%d/maps", pid) || !maps.size)
		return;

	AUTO_FREE char *folder = text_format("/profpipe/%s/", programs->language);
	bool has_sampler = strstr(buffer_text(&maps), folder);

	if (!has_sampler && is_interpreter(programs, pid, buffer_text(&maps))) {
		programs->has_interpreter |= has_started;
		return;
	}
	if (!has_sampler && has_worked)
		add_name(programs, status.comm);
	if (programs->settled.count > MAX_SETTLED)
		table_deinit(&programs->settled);
	/* One that has only slept so far is looked at once more, when it has worked. */
	table_put_number(&programs->settled, key, has_sampler || has_worked ? 2 : 1);
}
