/*
 * Split DWARF. The binary has only a skeleton of each unit, with its lines and addresses; the
 * entries are in a .dwo file, or in the .dwp file that those were packed into.
 */
#pragma once

#include "elf/candidates.h"
#include "symbols/die.h"

/* Set the first two fields, which must outlive it, and zero the rest. */
struct split_files {
	const struct search_paths *paths;
	const char *binary_path;
	bool sought_package;
	struct split_file *package; /* or NULL */
	struct split_file *newest;  /* of a list of all that have been opened */
};

/* The pool of the units must have been ended first. */
void split_files_deinit(struct split_files *files);

/* Sets `full` to the unit that `unit` is the skeleton of. If it is none, or on error, to itself. */
MUST_CHECK struct error *split_files_find(struct split_files *files, struct dwarf_unit *unit,
					  struct dwarf_unit **full);
