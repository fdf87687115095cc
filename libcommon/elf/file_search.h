/* Tries candidates for a binary or a debug file, and accepts only those of the right build. */
#pragma once

#include "elf/candidates.h"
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

/* The search for one file. Set `paths` and `wanted`, and zero the rest. */
struct file_search {
	const struct search_paths *paths;
	struct binary_identity wanted;
	bool by_checksum; /* without a build id, the CRC-32 of the file decides */
	uint32_t checksum;

	struct elf_file *best; /* the first right file with DWARF, else the most useful; or NULL */
	struct error *problem; /* why the first file that exists was rejected, or NULL */
};

void file_search_deinit(struct file_search *search);

/* Whether a file with DWARF has been found, which no other can improve on. */
bool file_search_is_done(const struct file_search *search);

void file_search_try(struct file_search *search, const struct candidates *candidates);

/* Tries .build-id/xx/rest, followed by `suffix`, in each debug folder. */
void file_search_try_build_id(struct file_search *search, const char *suffix);

/* Tries every file directly in the debug folders that were given, if there is a build id. */
void file_search_try_given_files(struct file_search *search);

/* Tries where gdb looks for a debug file. `binary` is the wanted file, or NULL if it is gone. */
void file_search_try_debug_file(struct file_search *search, struct elf_file *binary);

/* Gives an error that says why `elf` is not the file that the caller wants, or NULL if it is. */
typedef struct error *file_check(const struct elf_file *elf, const void *context);

/*
 * For a caller with its own test of a file. Opens the first that passes `check`: `path` under
 * `sysroot`, which may be NULL, and then `path` itself. A file from the sysroot has its `root` set.
 * If none passes, an error of `check` is preferred to a failure to open.
 */
MUST_CHECK struct error *file_search_open(const char *sysroot, const char *path, file_check *check,
					  const void *context, struct elf_file **result);

/* The file name in .gnu_debuglink, or NULL. `checksum` is set to that file's CRC-32. */
const char *elf_debuglink(struct elf_file *elf, uint32_t *checksum);

/* Whether the file has DWARF of its own. */
bool elf_has_dwarf(const struct elf_file *elf);

/* Reads the path and build id in .gnu_debugaltlink, or in .debug_sup, its form in DWARF 5. */
bool elf_supplement_link(struct elf_file *elf, struct binary_identity *link);

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
