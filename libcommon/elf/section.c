/* Finding sections and loading their content, compressed or not. */
#include <libdeflate.h>
#include <zstd.h>

#include "elf/file.h"

/* ELFCOMPRESS_ZSTD, which older C libraries do not define. */
enum { COMPRESSED_BY_ZSTD = 2 };

/* Up to this size, loading a section costs no more than reading a few pieces of it. */
enum { SMALL_SECTION_SIZE = 256 << 10 };

/* The older GNU convention: .zdebug_info is .debug_info, compressed. */
static bool has_compressed_name(const struct elf_section *section)
{
	return text_has_prefix(section->name, ".zdebug_");
}

static bool is_compressed(const struct elf_section *section)
{
	return (section->flags & SHF_COMPRESSED) || has_compressed_name(section);
}

struct elf_section *elf_find_section(const struct elf_file *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		struct elf_section *section = &elf->sections[i];

		if (section->type == SHT_NOBITS || !section->size)
			continue;
		if (has_compressed_name(section) ? strcmp(section->name + 2, name + 1) == 0 :
						   strcmp(section->name, name) == 0)
			return section;
	}
	return NULL;
}

/* Returns the method, and leaves `packed` at the compressed bytes. */
static uint32_t read_compression_header(const struct elf_file *elf,
					const struct elf_section *section, struct cursor *packed,
					uint64_t *size)
{
	if (!(section->flags & SHF_COMPRESSED)) {
		cursor_bytes(packed, strlen("ZLIB"));
		*size = __builtin_bswap64(cursor_u64(packed));
		return ELFCOMPRESS_ZLIB;
	}
	uint32_t method = (uint32_t)cursor_fixed(packed, elf->word_size);

	*size = cursor_fixed(packed, elf->word_size);
	cursor_fixed(packed, elf->word_size); /* alignment */
	return method;
}

/* Inflating is half of the work on a debug file, and zlib takes over twice as long for it. */
static bool unpack_zlib(struct cursor packed, uint8_t *content, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	if (!decompressor)
		memory_exhausted();
	enum libdeflate_result result = libdeflate_zlib_decompress(
		decompressor, packed.next, cursor_left(&packed), content, size, NULL);

	libdeflate_free_decompressor(decompressor);
	return result == LIBDEFLATE_SUCCESS;
}

static bool unpack(uint32_t method, struct cursor packed, uint8_t *content, size_t size)
{
	if (method == COMPRESSED_BY_ZSTD)
		return ZSTD_decompress(content, size, packed.next, cursor_left(&packed)) == size;
	return method == ELFCOMPRESS_ZLIB && unpack_zlib(packed, content, size);
}

static struct error *inflate_section(const struct elf_file *elf, struct elf_section *section)
{
	AUTO_FREE uint8_t *bytes = NULL;
	AUTO_FREE uint8_t *content = NULL;
	uint64_t size;

	TRY(elf_read_block(elf, section->offset, section->size, &bytes));
	struct cursor packed = cursor_over(bytes, section->size);
	uint32_t method = read_compression_header(elf, section, &packed, &size);

	if (size > ELF_FREE_INFLATED_SIZE && size / ELF_MAX_INFLATION > section->size)
		return error_create("%s: section %s would expand more than %d times", elf->name,
				    section->name, ELF_MAX_INFLATION);
	TRY(elf_allocate_block(elf, size, &content));
	if (packed.failed || !unpack(method, packed, content, size))
		return error_create("%s: compressed section %s is damaged", elf->name,
				    section->name);
	section->content = TAKE(content);
	section->content_size = size;
	return NULL;
}

struct error *elf_section_load(struct elf_file *elf, struct elf_section *section,
			       struct cursor *content)
{
	*content = cursor_over(NULL, 0);
	if (!section || section->type == SHT_NOBITS)
		return NULL;
	if (!section->content && is_compressed(section))
		TRY(inflate_section(elf, section));
	if (!section->content) {
		TRY(elf_read_block(elf, section->offset, section->size, &section->content));
		section->content_size = section->size;
	}
	*content = cursor_over(section->content, section->content_size);
	return NULL;
}

static uint64_t clipped_size(uint64_t offset, uint64_t size, uint64_t end)
{
	return offset > end ? 0 : MIN(size, end - offset);
}

struct error *elf_section_read(struct elf_file *elf, struct elf_section *section, uint64_t offset,
			       uint64_t size, struct buffer *storage, struct cursor *piece)
{
	struct cursor whole;

	if (!section || section->content || section->size <= SMALL_SECTION_SIZE ||
	    is_compressed(section)) {
		TRY(elf_section_load(elf, section, &whole));
		size = clipped_size(offset, size, cursor_left(&whole));
		cursor_seek(&whole, offset);
		*piece = cursor_slice(&whole, size);
		return NULL;
	}
	size = clipped_size(offset, size, section->size);
	buffer_deinit(storage);
	if (size)
		TRY(elf_read_block(elf, section->offset + offset, size, &storage->bytes));
	storage->size = storage->capacity = size;
	*piece = cursor_over(storage->bytes, size);
	return NULL;
}
