#include "host/helper.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void helper_isolate(int kept)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);

	DIR *open_ones = chdir("/") == 0 ? opendir("/proc/self/fd") : NULL;

	if (!open_ones)
		_exit(EXIT_FAILURE);
	for (const struct dirent *entry; (entry = readdir(open_ones));) {
		int descriptor = atoi(entry->d_name);

		if (descriptor != kept && descriptor != dirfd(open_ones) && entry->d_name[0] != '.')
			close(descriptor);
	}
	closedir(open_ones);
}
