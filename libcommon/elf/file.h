/*
 * An ELF file, 32- or 64-bit and little-endian, on disk or in memory.
 *
 * Nothing is mapped: bytes are copied out when first asked for, and the copy is refused if the file
 * has changed since it was opened. So a file that is cut or rewritten meanwhile gives an error,
 * never a fault or a mix of two files. One thread at a time may use an elf_file.
 */
#pragma once

#include <elf.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum {
	ELF_MAX_SECTIONS = 1 << 20,
	ELF_MAX_BUILD_ID_SIZE = 64,
	/* A compressed section larger than ELF_FREE_INFLATED_SIZE may expand this many times. */
	ELF_MAX_INFLATION = 200,
	ELF_FREE_INFLATED_SIZE = 32 << 20,
};
#define ELF_MAX_SECTION_SIZE (UINT64_C(16) << 30)

/* A program header. All addresses here are link-time addresses. */
struct elf_segment {
	uint32_t type;	/* PT_ */
	uint32_t flags; /* PF_ */
	uint64_t offset;
	uint64_t address;
	uint64_t file_size;
	uint64_t memory_size;
	uint64_t alignment;
};

struct elf_section {
	const char *name;
	uint32_t type; /* SHT_ */
	uint32_t link;
	uint64_t flags; /* SHF_ */
	uint64_t address;
	uint64_t offset;
	uint64_t size;	  /* in the file, so before inflation */
	uint8_t *content; /* private: see elf_section_load() */
	size_t content_size;
};

/* Users only read these fields. */
struct elf_file {
	char *name;	   /* for messages */
	char *root;	   /* the folder that `name` is under, or NULL; freed with the file */
	uint8_t word_size; /* 8, or 4 for ELFCLASS32 */
	uint16_t machine;  /* EM_ */
	uint16_t type;	   /* ET_ */
	uint64_t entry;
	uint64_t size;
	int64_t time; /* of the last modification, in nanoseconds since the epoch; 0 in memory */
	uint8_t build_id[ELF_MAX_BUILD_ID_SIZE];
	size_t build_id_size; /* 0 if there is none */
	struct elf_segment *segments;
	size_t segment_count;
	struct elf_section *sections;
	size_t section_count;
	/* Why there are no sections, if their table is damaged. The segments are still usable. */
	struct error *section_damage;

	int descriptor; /* or -1 */
	uint8_t *image; /* or NULL */
};

/* Opens a regular file. Anything else is refused without being opened, so this never blocks. */
MUST_CHECK struct error *elf_file_open(const char *path, struct elf_file **result);

/* Takes over `descriptor`, even on failure. It may be an O_PATH descriptor. */
MUST_CHECK struct error *elf_file_adopt(int descriptor, const char *name, struct elf_file **result);

/* Reads a copy of `bytes`, such as the vdso. */
MUST_CHECK struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name,
					      struct elf_file **result);

void elf_file_destroy(struct elf_file *elf);
DEFINE_AUTO(elf_file);

/* Gives the descriptor back. What has been loaded stays, and nothing more can be read. */
void elf_file_close(struct elf_file *elf);

/* Copies out exactly `size` bytes from file offset `offset`. */
MUST_CHECK struct error *elf_read(const struct elf_file *elf, uint64_t offset, size_t size,
				  void *destination);

/* As elf_read(), into a block that the caller frees. A NUL byte follows the content. */
MUST_CHECK struct error *elf_read_block(const struct elf_file *elf, uint64_t offset, uint64_t size,
					uint8_t **block);

/* Allocates `size` bytes, unset, and a NUL after them. A size past the limit is an error. */
MUST_CHECK struct error *elf_allocate_block(const struct elf_file *elf, uint64_t size,
					    uint8_t **block);

/* The time of modification in `status`, in the form of elf_file.time. */
int64_t elf_modification_time(const struct stat *status);

/* The first segment of that type, or NULL. */
const struct elf_segment *elf_find_segment(const struct elf_file *elf, uint32_t type);

/* The PT_LOAD segment whose bytes in the file hold `address`, or NULL. */
const struct elf_segment *elf_segment_at(const struct elf_file *elf, uint64_t address);

/* These translate through the PT_LOAD segments, and return false outside them. */
bool elf_offset_to_address(const struct elf_file *elf, uint64_t offset, uint64_t *address);
bool elf_address_to_offset(const struct elf_file *elf, uint64_t address, uint64_t *offset);

/* The first section of that name that has bytes in the file, or NULL. Finds .zdebug_ as .debug_. */
struct elf_section *elf_find_section(const struct elf_file *elf, const char *name);

/*
 * Sets `content` to the section's bytes, inflated if need be. They are kept as long as the file,
 * and a NUL byte follows them. A NULL section is empty.
 */
MUST_CHECK struct error *elf_section_load(struct elf_file *elf, struct elf_section *section,
					  struct cursor *content);

/*
 * Sets `piece` to `size` bytes of the section from `offset`, or fewer where it ends. A large
 * section is not loaded for that: the piece is then read into `storage`, replacing what was there.
 */
MUST_CHECK struct error *elf_section_read(struct elf_file *elf, struct elf_section *section,
					  uint64_t offset, uint64_t size, struct buffer *storage,
					  struct cursor *piece);
