#include "elf/mini_debug_info.h"

#include <lzma.h>

enum { MAX_DECODER_MEMORY = 256 << 20, OUTPUT_STEP = 64 << 10 };

/* Stops, with LZMA_OK, once `output` is larger than `limit`. */
static lzma_ret unpack(struct cursor packed, uint64_t limit, struct buffer *output)
{
	lzma_stream stream = { .next_in = packed.next, .avail_in = cursor_left(&packed) };
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);

	while (status == LZMA_OK && output->size <= limit) {
		stream.next_out = buffer_room(output, OUTPUT_STEP);
		stream.avail_out = OUTPUT_STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		output->size += OUTPUT_STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status;
}

struct error *mini_debug_info_open(struct elf_file *elf, struct elf_file **result)
{
	struct elf_section *section = elf_find_section(elf, ".gnu_debugdata");
	SCOPED(buffer) image = { 0 };
	struct cursor packed;

	*result = NULL;
	if (!section)
		return NULL;
	TRY(elf_section_load(elf, section, &packed));
	AUTO_FREE char *name = text_format("%s: section %s", elf->name, section->name);
	uint64_t limit = cursor_left(&packed) * ELF_MAX_INFLATION;
	lzma_ret status = unpack(
		packed, limit > ELF_FREE_INFLATED_SIZE ? limit : ELF_FREE_INFLATED_SIZE, &image);

	if (status == LZMA_OK)
		return error_create("%s would expand more than %d times", name, ELF_MAX_INFLATION);
	if (status != LZMA_STREAM_END)
		return error_create("%s is damaged", name);
	return elf_file_from_memory(image.bytes, image.size, name, result);
}
