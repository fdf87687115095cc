#include "late_maps.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum { MAX_MAPS = 256 };

void late_maps_deinit(struct late_maps *maps)
{
	TABLE_FOR_EACH(entry, &maps->by_module)
		jit_names_destroy(entry->pointer);
	table_deinit(&maps->by_module);
}

/* A map that is newer than the recording is that of a later process with the same id. */
static int64_t recording_end(const struct inputs *inputs)
{
	int64_t end = 0;

	for (size_t i = 0; i < MAX(inputs->count, 1); i++) {
		bool is_named = inputs->count && strcmp(inputs->paths[i], "-") != 0;
		struct stat status;

		if (stat(is_named ? inputs->paths[i] : "/dev/stdin", &status) != 0 ||
		    !S_ISREG(status.st_mode))
			return 0;
		end = MAX(end, elf_modification_time(&status));
	}
	return end;
}

const struct frame *late_maps_name(struct late_maps *maps, const struct frame *frame,
				   struct catalog *catalog)
{
	const struct module *module = frame->module;

	if (frame->kind != FRAME_JIT || !(frame->flags & FRAME_HAS_ADDRESS) || !module ||
	    (fnmatch(PERF_MAP_PREFIX "*.map", module->path, FNM_PATHNAME) != 0 &&
	     !is_jitdump_path(module->path)))
		return frame;

	struct jit_names *names = table_get(&maps->by_module, module->fingerprint);

	if (!names) {
		AUTO_FREE char *path = text_copy(module->path);
		struct perf_map_location location = { .folder = open(dirname(path),
								     O_PATH | O_CLOEXEC),
						      .user = geteuid(),
						      .start = module->file_time,
						      .end = recording_end(maps->inputs) };

		if (maps->by_module.count == MAX_MAPS)
			late_maps_deinit(maps);
		names = jit_names_create(location, module->path);
		jit_names_update(names, INT64_MAX);
		table_put(&maps->by_module, module->fingerprint, names);
	}
	const struct frame *named = jit_names_frame(names, frame->address, catalog);

	return named ? named : frame;
}
