#include "unwind/idiom.h"

enum { MAX_ENTRY_INSTRUCTIONS = 32, MAX_ALIGNMENT = 16 };

/* A ucontext_t begins alike on both processors. */
enum { CONTEXT_LINK = 8, CONTEXT_STACK_BASE = 16, CONTEXT_STACK_SIZE = 32 };

static const struct idioms *idioms_of(const struct arch *arch)
{
	return arch == &arch_aarch64 ? &aarch64_idioms : &x86_64_idioms;
}

const struct unwind_rule *idiom_frame_pointer(const struct arch *arch)
{
	return idioms_of(arch)->frame_pointer;
}

static void make_signal_rule(const struct idioms *idioms, struct unwind_rule *rule)
{
	uint32_t offset = idioms->context_offset + idioms->context_registers_offset;

	*rule = (struct unwind_rule){ .kind = RULE_SIGNAL };
	for (unsigned i = 0; i < idioms->context_registers.count; i++) {
		unsigned number = idioms->context_registers.numbers[i];
		struct recipe recipe =
			recipe_saved(REGISTER_SP, (int32_t)(offset + i * sizeof(uint64_t)));

		if (number == REGISTER_SP)
			rule->cfa = recipe;
		else
			rule_add(rule, number, recipe);
	}
}

bool idiom_trampoline(struct code *code, uint64_t address, struct unwind_rule *rule)
{
	const struct idioms *idioms = idioms_of(code->arch);

	if (idioms->is_sigreturn(code, address)) {
		make_signal_rule(idioms, rule);
		return true;
	}
	*rule = (struct unwind_rule){ .kind = RULE_ROOT };
	return idioms->is_context_start(code, address);
}

/* Whether it calls what comes right after it, as musl's _start does _start_c. */
static bool calls_successor(const struct instruction *instruction)
{
	return instruction->operation == OPERATION_CALL && !instruction->is_indirect &&
	       instruction->offset >= 0 && instruction->offset < MAX_ALIGNMENT;
}

/*
 * An entry point is a straight run that realigns the stack and never returns. That tells it from
 * the ordinary function that some linkers give as the entry of a library.
 */
static bool is_in_entry(struct code *code, uint64_t address)
{
	uint64_t place = code->elf->entry;
	bool realigns = false;

	for (int i = 0; i < MAX_ENTRY_INSTRUCTIONS && address >= code->elf->entry; i++) {
		struct instruction instruction = instruction_decode(code, place);

		if (instruction.operation == OPERATION_BRANCH ||
		    instruction.operation == OPERATION_RETURN)
			return false;
		realigns |= instruction.operation == OPERATION_MOVE &&
			    instruction.target == REGISTER_SP && instruction.source != REGISTER_SP;
		place = instruction.next;
		if (!instruction_falls_through(&instruction) || calls_successor(&instruction))
			return realigns && address < place;
	}
	return false;
}

bool idiom_rule(struct code *code, uint64_t address, bool in_call, struct unwind_rule *rule)
{
	const struct idioms *idioms = idioms_of(code->arch);

	*rule = (struct unwind_rule){ .kind = RULE_ROOT };
	if (is_in_entry(code, address - in_call))
		return true;
	if (in_call)
		return idioms->is_thread_exit(code, address);
	return idioms->stub_rule && idioms->stub_rule(code, address, rule);
}

bool idiom_replace_cfa(struct code *code, uint64_t start, const struct recipe *cfa,
		       struct buffer *expression)
{
	const struct idioms *idioms = idioms_of(code->arch);

	return idioms->replace_cfa && idioms->replace_cfa(code, start, cfa, expression);
}

static uint64_t word_at(struct cursor context, size_t offset)
{
	cursor_seek(&context, offset);
	return cursor_u64(&context);
}

static struct cursor context_at(const struct idioms *idioms, const struct stack_copy *copy,
				uint64_t sp)
{
	struct cursor rest = stack_copy_at(copy, sp + idioms->context_offset);

	return cursor_over(rest.next, cursor_left(&rest));
}

bool idiom_has_signal_frame(const struct arch *arch, const struct stack_copy *copy, uint64_t sp)
{
	const struct idioms *idioms = idioms_of(arch);

	return idioms->has_float_state(context_at(idioms, copy, sp), sp + idioms->context_offset);
}

void idiom_undo_partial_delivery(const struct arch *arch, const struct stack_copy *copy,
				 struct registers *registers)
{
	if (!registers_have(registers, REGISTER_LINK) ||
	    !idiom_has_signal_frame(arch, copy, registers_sp(registers)))
		return;
	const struct idioms *idioms = idioms_of(arch);
	struct cursor context = context_at(idioms, copy, registers_sp(registers));
	struct registers saved = { 0 };

	cursor_seek(&context, idioms->context_registers_offset);
	for (unsigned i = 0; i < idioms->context_registers.count; i++)
		registers_set(&saved, idioms->context_registers.numbers[i], cursor_u64(&context));
	if (saved.values[REGISTER_LINK] == registers->values[REGISTER_LINK])
		*registers = saved;
}

uint64_t idiom_interrupted_stack(const struct arch *arch, const struct stack_copy *copy,
				 uint64_t sp)
{
	const struct idioms *idioms = idioms_of(arch);
	uint64_t first = (sp + MAX_ALIGNMENT - 1) / MAX_ALIGNMENT * MAX_ALIGNMENT;

	/* Looks for a ucontext_t that describes a stack which holds both itself and `sp`. */
	for (uint64_t address = first; address - copy->address < copy->size;
	     address += MAX_ALIGNMENT) {
		size_t offset = address - copy->address;
		struct cursor context = cursor_over(copy->bytes + offset, copy->size - offset);
		uint64_t base = word_at(context, CONTEXT_STACK_BASE);
		uint64_t size = word_at(context, CONTEXT_STACK_SIZE);

		if (!base || sp - base >= size || address - base >= size ||
		    word_at(context, CONTEXT_LINK))
			continue;
		uint64_t interrupted_sp = word_at(context, idioms->context_sp_offset);

		if (interrupted_sp - base >= size && idioms->has_float_state(context, address))
			return interrupted_sp;
	}
	return 0;
}
