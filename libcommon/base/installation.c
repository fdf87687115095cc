#include "base/installation.h"

#include <stdlib.h>

#include "base/memory.h"

char *installed_command(const char *name)
{
	AUTO_FREE char *own = realpath("/proc/self/exe", NULL);

	return own ? text_format("%.*s%s", (int)(text_basename(own) - own), own, name) :
		     text_copy(name);
}
