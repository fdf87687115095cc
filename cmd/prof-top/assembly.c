#include "annotate.h"

#include <capstone/capstone.h>
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>

#include "elf/file_search.h"

enum {
	CONTEXT = 8, /* instructions that are shown before and after one with a cost */
	MAX_FUNCTION_SIZE = 1 << 20,
	TAIL_SIZE = 256, /* bytes that are read past the last sample */
};

/* An address at which the function was sampled, or was in a call. */
struct hot_spot {
	const struct frame *frame;
	size_t build; /* its module, numbered in the order of the input */
	struct tally tally;
};

struct hot_spots {
	struct hot_spot *items;
	size_t count;
	size_t capacity;
};

/* Where to start decoding: if the function's start is unknown, at the sampled instruction. */
static uint64_t start_of(const struct frame *frame)
{
	return frame->flags & FRAME_HAS_START ? frame->function_start : frame->address;
}

static int compare_spots(const void *first, const void *second)
{
	const struct hot_spot *left = first, *right = second;

	if (left->build != right->build)
		return COMPARE(left->build, right->build);
	return COMPARE(frame_symbol_address(left->frame), frame_symbol_address(right->frame));
}

static bool is_in_function(const struct location *location, const struct function *function)
{
	const struct frame *frame = location->frame;

	for (size_t i = 0;
	     frame->module && frame->flags & FRAME_HAS_ADDRESS && i < frame_function_count(frame);
	     i++)
		if (location->functions[i] == function)
			return true;
	return false;
}

static void find_spots(const struct stack_list *stacks, const struct function *function,
		       struct hot_spots *spots)
{
	SCOPED(table) numbers = { 0 }; /* by the index of the location */
	SCOPED(table) builds = { 0 };

	for (size_t i = 0; i < stacks->count; i++) {
		const struct stack *stack = stacks->items[i];

		for (const struct call *call = stack->leaf; call; call = call->caller) {
			const struct location *location = call->location;

			if (!is_in_function(location, function))
				continue;

			size_t index = table_index(&numbers, location->index);
			size_t build = table_index(&builds, (uintptr_t)location->frame->module);

			if (index >= spots->count)
				*PUSH(spots) = (struct hot_spot){ location->frame, .build = build };
			tally_add(&spots->items[index].tally, stack, call == stack->leaf);
		}
	}
	SORT_LIST(spots, compare_spots);
}

/* Only the very file that was recorded will do. */
static struct error *read_code(const struct module *module, const char *sysroot, uint64_t start,
			       uint64_t end, struct buffer *code, uint16_t *machine)
{
	const struct search_paths paths = { .sysroot = sysroot };
	SCOPED(file_search) search = { .paths = &paths,
				       .wanted = { module->path, module->build_id,
						   module->build_id_size, module->file_size,
						   module->file_time } };
	SCOPED(candidates) candidates = { 0 };

	candidates_add_recorded(&candidates, &paths, "%s", module->path);
	file_search_try(&search, &candidates);
	if (!search.best)
		return search.problem ? TAKE(search.problem) :
					error_create("%s is not on this machine", module->path);

	const struct elf_segment *segment = elf_segment_at(search.best, start);

	if (!segment || end - start > MAX_FUNCTION_SIZE)
		return error_create("%s has no function at 0x%" PRIx64, module->path, start);
	size_t size = MIN(end + TAIL_SIZE - start, segment->address + segment->file_size - start);

	TRY(elf_read(search.best, start - segment->address + segment->offset, size,
		     buffer_room(code, size)));
	code->size = size;
	*machine = search.best->machine;
	return NULL;
}

static struct error *disassemble(const struct buffer *code, uint64_t address, uint16_t machine,
				 cs_insn **instructions, size_t *count)
{
	bool is_arm = machine == EM_AARCH64;
	csh handle = 0;

	if ((!is_arm && machine != EM_X86_64) ||
	    cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86, is_arm ? CS_MODE_ARM : CS_MODE_64,
		    &handle))
		return error_create("only code for x86-64 and aarch64 can be shown");
	if (!is_arm)
		cs_option(handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	cs_option(handle, CS_OPT_SKIPDATA, CS_OPT_ON);
	*count = cs_disasm(handle, code->bytes, code->size, address, 0, instructions);
	cs_close(&handle);
	return NULL;
}

/* Adds the line of source that the spot belongs to, unless that is the one shown last. */
static void add_source(struct page *page, const struct frame *frame, struct symbol *last)
{
	struct symbol symbol = frame_function(frame, 0);
	const struct source_file *file = NULL;

	if (!symbol.file || (symbol.file == last->file && symbol.line == last->line))
		return;
	*last = symbol;
	error_destroy(source_files_find(&page->files, symbol.file, &file));
	page_add_tally(page, &(struct tally){ 0 });
	page_printf(page, STYLE_FAINT, "%s:%" PRIu32, text_basename(symbol.file), symbol.line);
	page_move(page, 0, 2);
	if (file && symbol.line && symbol.line <= file->line_count)
		add_source_text(page, STYLE_FAINT, source_file_line(file, symbol.line));
	page_end_line(page);
}

static void add_instructions(struct page *page, const cs_insn *all, size_t count,
			     const struct hot_spot *spot, const struct hot_spot *end)
{
	struct symbol last_line = { 0 };
	size_t shown_until = 0;

	for (size_t i = 0; i < count && (spot < end || i < shown_until); i++) {
		const cs_insn *ahead = &all[MIN(i + CONTEXT, count - 1)];
		bool is_near = spot < end &&
			       frame_symbol_address(spot->frame) < ahead->address + ahead->size;
		struct tally tally = { 0 };

		for (;
		     spot < end && frame_symbol_address(spot->frame) < all[i].address + all[i].size;
		     spot++) {
			add_source(page, spot->frame, &last_line);
			cost_add(&tally.self, spot->tally.self);
			cost_add(&tally.total, spot->tally.total);
			shown_until = i + CONTEXT + 1;
		}
		if (!is_near && i > shown_until)
			continue;
		page_add_tally(page, &tally);
		if (is_near || i < shown_until)
			page_printf(page, tally.total.weight ? STYLE_STRONG : STYLE_PLAIN,
				    "  %6" PRIx64 "  %-7s %s", all[i].address, all[i].mnemonic,
				    all[i].op_str);
		else
			page_add(page, STYLE_FAINT, "       :");
		page_end_line(page);

		/* What follows may be another function. */
		if (spot == end && text_has_prefix(all[i].mnemonic, "ret"))
			break;
	}
}

static void add_stretch(struct page *page, const struct hot_spot *first, const struct hot_spot *end,
			const char *sysroot)
{
	uint64_t start = start_of(first->frame);
	SCOPED(buffer) code = { 0 };
	cs_insn *instructions = NULL;
	size_t count = 0;
	uint16_t machine = 0;
	AUTO(error) error = read_code(first->frame->module, sysroot, start, end[-1].frame->address,
				      &code, &machine);

	if (!error)
		error = disassemble(&code, start, machine, &instructions, &count);
	page_end_line(page);
	page_add_message(page, error ? STYLE_WARM : STYLE_FAINT,
			 error ? error->message : first->frame->name);
	add_instructions(page, instructions, count, first, end);
	if (count)
		cs_free(instructions, count);
}

void add_assembly(struct page *page, const struct stack_list *stacks,
		  const struct function *function, const char *sysroot)
{
	struct hot_spots spots = { 0 };

	find_spots(stacks, function, &spots);
	if (!spots.count)
		page_add_message(page, STYLE_WARM,
				 "The profile has no address in a binary for it.");
	for (size_t first = 0, end = 0; first < spots.count; first = end) {
		const struct frame *frame = spots.items[first].frame;

		while (end < spots.count && spots.items[end].frame->module == frame->module &&
		       start_of(spots.items[end].frame) == start_of(frame))
			end++;
		add_stretch(page, spots.items + first, spots.items + end, sysroot);
	}
	free(spots.items);
}
