/* Finds the files that describe a binary, and proves that they are the right ones. */
#pragma once

#include "base/options.h"
#include "elf/file.h"

/* What a recording knows of a binary. */
struct binary_identity {
	const char *path;
	const uint8_t *build_id;
	size_t build_id_size;
	/* These stand in for a build id. If both are 0, any file at the path will do. */
	uint64_t size;
	int64_t time;
};

/* Where to look, before the usual places. A zeroed one adds nothing. */
struct search_paths {
	struct text_list debug_folders;
	const char *sysroot;
};

/* Each is NULL if it was not found. */
struct binary_files {
	struct elf_file *binary;
	struct elf_file *debug;	     /* looked for only if the binary has no DWARF */
	struct elf_file *supplement; /* which dwz has made the DWARF depend on */
	struct error *problem;	     /* the first reason why a file that matters was not used */
};

void binary_files_find(struct binary_files *files, const struct binary_identity *identity,
		       const struct search_paths *paths);
void binary_files_deinit(struct binary_files *files);

/* The one of the files that has the DWARF, or NULL. */
struct elf_file *binary_files_dwarf(const struct binary_files *files);
