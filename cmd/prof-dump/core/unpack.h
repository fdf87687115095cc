/* Opens a core file as people keep it: plain, compressed as systemd does, or in a pipe. */
#pragma once

#include "elf/file.h"

/* What cannot be read in place is first copied to a temporary file that has no name. */
MUST_CHECK struct error *core_unpack(const char *path, struct elf_file **result);
