/*
 * The DWARF sections of one ELF file, read as they are needed, and the units in them.
 *
 * As with a cursor, a read that fails gives an empty result. It leaves the reason in the pool, so a
 * caller does a whole lookup and then checks once.
 */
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

/* Owns the files and units that describe one binary. A zeroed pool is empty; see unit.h. */
struct dwarf_pool {
	struct error *damage; /* the first failure; no entry is read until it has been taken */
	struct arena arena;
	LIST_OF(struct dwarf_file *) files;
	LIST_OF(struct dwarf_unit *) open_units;
	size_t held_bytes; /* by the open units */
	uint64_t clock;	   /* counts their uses */
};

struct dwarf_file {
	struct dwarf_pool *pool;
	struct elf_file *elf; /* owned only if `is_split` */
	bool is_split;	      /* it is a .dwo or a .dwp file */
	struct elf_section *sections[SECTION_COUNT];
	struct dwarf_file *supplement; /* where dwz has put what several files share; or NULL */
	struct table units;	       /* by offset, those that have been needed */
	struct range_map extents;      /* in .debug_info, of the units that have been listed */
	bool all_listed;
};

struct dwarf_file *dwarf_file_create(struct dwarf_pool *pool, struct elf_file *elf, bool is_split);

/* Notes in the pool that this section of the file is damaged. */
void dwarf_file_fail(const struct dwarf_file *file, enum section_id section);

/* A whole section, placed at `offset`. The cursor has failed if that is outside. */
struct cursor dwarf_file_seek(const struct dwarf_file *file, enum section_id section,
			      uint64_t offset);

/* The unit or table at `offset`, from its length on. See elf_section_read() for `storage`. */
struct cursor dwarf_file_read_table(const struct dwarf_file *file, enum section_id section,
				    uint64_t offset, struct buffer *storage);

/* The string at `offset`, in place if the section is loaded and else copied into `arena`. */
const char *dwarf_file_read_string(const struct dwarf_file *file, enum section_id section,
				   uint64_t offset, struct arena *arena);

/* Extends `extents` until it holds `offset` or has all the units. */
void dwarf_file_list_units(struct dwarf_file *file, uint64_t offset);
