/* What the recorder asks of the system for itself. It makes do with what it is given. */
#pragma once

/* Call before sources are started, whose threads inherit it, but after a command is forked. */
void resources_claim(void);
