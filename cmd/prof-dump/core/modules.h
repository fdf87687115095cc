/*
 * Finds the files that a dead process had mapped. A core file has the first page of each, and so
 * its build id: a file counts only if it is that very build.
 */
#pragma once

#include "prof-dump/core/core.h"

/* The module's file, which the core owns; or NULL, and then the module has a failure. */
const struct elf_file *core_open_module(struct core *core, struct core_module *module);

bool core_region_is_code(struct core *core, const struct core_region *region);
