/* What the recorder asks of the system for itself. It makes do with what it is given. */
#pragma once

#include <stdbool.h>

/* Call before sources are started, whose threads inherit it, but after a command is forked. */
void limits_raise(void);

/* Sources leave so many free for the output, /proc, and the files that are unwound. */
enum { RESERVED_DESCRIPTORS = 12 };

/* Whether a descriptor may be kept open only to save opening its file again. */
bool limits_have_spare_descriptors(void);
