/* Parses the file header, the tables of segments and sections, and the build id. */
#pragma once

#include "elf/file.h"

/* Fills in a file of which only the name, the size and the source of bytes are set. */
MUST_CHECK struct error *elf_read_headers(struct elf_file *elf);
