/* Finds all the files that describe a binary, on this machine or on debuginfod servers. */
#pragma once

#include "elf/file_search.h"
#include "symbols/debuginfod.h"

/* Each is NULL if it was not found. */
struct binary_files {
	struct elf_file *binary;
	struct elf_file *debug;	     /* looked for only if the binary has no DWARF */
	struct elf_file *supplement; /* which dwz has made the DWARF depend on */
	struct error *problem;	     /* the first reason why a file that matters was not used */
};

/* `servers` may be NULL. */
void binary_files_find(struct binary_files *files, const struct binary_identity *identity,
		       const struct search_paths *paths, struct debuginfod *servers);
void binary_files_deinit(struct binary_files *files);

/* The one of the files that has the DWARF, or NULL. */
struct elf_file *binary_files_dwarf(const struct binary_files *files);
