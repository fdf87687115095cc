/* The commands are installed side by side, so they find each other with any PATH. */
#pragma once

/* The path of another command, or its bare name if that is not known. The caller frees it. */
char *installed_command(const char *name);
