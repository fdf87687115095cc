#include "base/installation.h"

#include <spawn.h>
#include <unistd.h>

char *installed_command(const char *name)
{
	AUTO_FREE char *own = realpath("/proc/self/exe", NULL);

	return own ? text_format("%.*s%s", (int)(text_basename(own) - own), own, name) :
		     text_copy(name);
}

struct error *installed_command_start(const char *const *arguments, const int standard[3],
				      pid_t *pid)
{
	AUTO_FREE char *program = installed_command(arguments[0]);
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);
	for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
		if (standard[descriptor] != descriptor)
			posix_spawn_file_actions_adddup2(&actions, standard[descriptor],
							 descriptor);
	int code = posix_spawnp(pid, program, &actions, NULL, (char *const *)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	return code ? error_system(code, "cannot run %s", program) : NULL;
}
