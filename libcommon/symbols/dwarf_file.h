/* The DWARF sections of one ELF file, read as they are needed, and the units in them. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "elf/file.h"
#include "elf/ranges.h"

enum section_id {
	SECTION_ABBREV,
	SECTION_ADDR,
	SECTION_ARANGES,
	SECTION_INFO,
	SECTION_LINE,
	SECTION_LINE_STR,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_STR,
	SECTION_STR_OFFSETS,
	SECTION_COUNT,
};

struct dwarf_file {
	struct elf_file *elf; /* not owned */
	struct elf_section *sections[SECTION_COUNT];
	struct dwarf_file *supplement; /* where dwz has put what several files share; or NULL */
	struct unit_pool *pool;	       /* owns the units */
	struct table units;	       /* by offset, those that have been needed */
	struct range_map extents;      /* in .debug_info, of the units that have been listed */
	bool all_listed;
};

/* `suffix` is what ends the names of the sections: "" or ".dwo". */
void dwarf_file_init(struct dwarf_file *file, struct elf_file *elf, const char *suffix,
		     struct unit_pool *pool);
void dwarf_file_deinit(struct dwarf_file *file);

/* Says that this section of the file is damaged. */
MUST_CHECK NEVER_NULL struct error *dwarf_file_damaged(const struct dwarf_file *file,
						       enum section_id section);

/* Sets `content` to a whole section, placed at `offset`. It fails on use if that is outside. */
MUST_CHECK struct error *dwarf_file_seek(struct dwarf_file *file, enum section_id section,
					 uint64_t offset, struct cursor *content);

/* Reads the unit or table at `offset`, from its length on. See elf_section_read() for `storage`. */
MUST_CHECK struct error *dwarf_file_read_table(struct dwarf_file *file, enum section_id section,
					       uint64_t offset, struct buffer *storage,
					       struct cursor *table);

/* The string at `offset`, in place if the section is loaded and else copied into `arena`. */
MUST_CHECK struct error *dwarf_file_read_string(struct dwarf_file *file, enum section_id section,
						uint64_t offset, struct arena *arena,
						const char **text);

/* Extends `extents` until it holds `offset` or has all the units. */
MUST_CHECK struct error *dwarf_file_list_units(struct dwarf_file *file, uint64_t offset);
