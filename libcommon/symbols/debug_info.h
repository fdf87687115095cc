/* Answers for addresses from the DWARF of one binary. Only what an address needs is read. */
#pragma once

#include "elf/candidates.h"
#include "elf/file.h"
#include "symbols/place.h"

struct debug_info;

/*
 * `supplement`, which may be NULL, is the file that dwz has made `elf` share. `binary_path` and
 * `paths` lead to the files of split DWARF. All four must outlive the result.
 */
struct debug_info *debug_info_create(struct elf_file *elf, struct elf_file *supplement,
				     const char *binary_path, const struct search_paths *paths,
				     enum naming naming);

void debug_info_destroy(struct debug_info *info);
DEFINE_AUTO(debug_info);

/*
 * Sets `places` to those of a link-time address, innermost first. Functions are named as they were
 * linked, but see source_name.h. Texts are valid as long as `info`. An error may come with places,
 * and other units can still be asked about.
 */
MUST_CHECK struct error *debug_info_find(struct debug_info *info, uint64_t address,
					 struct place_list *places);
