#include "prof-record/host/go_targets.h"

#include <stdlib.h>
#include <unistd.h>

#include "elf/go_module.h"
#include "prof-record/host/launch.h"

enum { MAX_WORDS_TRIED = 16 };

static bool is_go(const char *path)
{
	AUTO(elf_file) elf = NULL;

	if (path && access(path, X_OK) == 0)
		error_destroy(elf_file_open(path, &elf));
	return elf_is_go(elf);
}

bool targets_include_go(const struct targets *targets, char **command)
{
	bool found = false;

	for (size_t i = 0; !found && command && command[i] && i < MAX_WORDS_TRIED; i++) {
		AUTO_FREE char *path = launch_find_program(command[i]);

		found = is_go(path);
	}
	for (size_t i = 0; !found && !command && i < targets->pids.count; i++) {
		AUTO_FREE char *path = text_format("/proc/%d/exe", targets->pids.items[i]);

		found = is_go(path);
	}
	return found;
}
