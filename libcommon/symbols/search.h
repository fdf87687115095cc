/* Finds the files that describe a binary, and proves that they are the right ones. */
#pragma once

#include "elf/file.h"
#include "symbols/candidates.h"
#include "symbols/debuginfod.h"

/* What a recording knows of a binary. */
struct binary_identity {
	const char *path;
	const uint8_t *build_id;
	size_t build_id_size;
	/* These stand in for a build id. If both are 0, any file at the path will do. */
	uint64_t size;
	int64_t time;
};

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
