#include "unwind/code.h"

enum { CODE_PAGE_SIZE = 4096 };

struct code_page {
	size_t size;
	uint8_t bytes[CODE_PAGE_SIZE + CODE_LOOKAHEAD];
};

void code_deinit(struct code *code)
{
	TABLE_FOR_EACH(entry, &code->pages)
		free(entry->pointer);
	table_deinit(&code->pages);
}

/* `segment` is NULL for generated code. A page that cannot be read is empty. */
static struct code_page *read_page(struct code *code, const struct elf_segment *segment,
				   uint64_t address)
{
	struct code_page *page = memory_allocate(1, sizeof(*page));

	if (!segment) {
		page->size = code->read(code, address, page->bytes, sizeof(page->bytes));
		return page;
	}
	uint64_t within = address - segment->address;
	size_t size = MIN(segment->file_size - within, sizeof(page->bytes));
	AUTO(error) error = elf_read(code->elf, segment->offset + within, size, page->bytes);

	page->size = error ? 0 : size;
	return page;
}

struct cursor code_at(struct code *code, uint64_t address)
{
	const struct elf_segment *segment = code->read ? NULL : elf_segment_at(code->elf, address);

	if (!code->read && (!segment || !(segment->flags & PF_X)))
		return cursor_over(NULL, 0);
	uint64_t within = (address - (segment ? segment->address : 0)) % CODE_PAGE_SIZE;
	uint64_t start = address - within;
	struct code_page *page = table_get(&code->pages, start);

	if (!page) {
		page = read_page(code, segment, start);
		table_put(&code->pages, start, page);
	}
	struct cursor cursor = cursor_over(page->bytes, page->size);

	cursor_bytes(&cursor, within);
	return cursor;
}

size_t code_size(const struct code *code)
{
	return code->pages.count * sizeof(struct code_page);
}

struct instruction instruction_decode(struct code *code, uint64_t address)
{
	struct cursor rest = code_at(code, address);
	struct cursor bytes = cursor_slice(&rest, MIN(cursor_left(&rest), CODE_LOOKAHEAD));
	struct instruction instruction = code->arch->decode(&bytes);

	instruction.next = address + (bytes.failed ? code->arch->instruction_alignment :
						     cursor_offset(&bytes));
	return instruction;
}

static bool is_call_of_size(struct code *code, uint64_t end, unsigned size)
{
	struct instruction instruction = instruction_decode(code, end - size);

	return instruction.operation == OPERATION_CALL && instruction.next == end;
}

bool instruction_follows_call(struct code *code, uint64_t address)
{
	unsigned step = code->arch->instruction_alignment;

	if (address % step)
		return false;
	/* The longer forms are the commoner. */
	for (unsigned size = code->arch->max_call_size; size > 1; size -= step)
		if (is_call_of_size(code, address, size))
			return true;
	return false;
}
