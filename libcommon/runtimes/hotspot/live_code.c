#include "runtimes/hotspot/live_code.h"

static size_t read_code(struct code *code, uint64_t address, uint8_t *bytes, size_t size)
{
	struct target_memory *memory = CONTAINER_OF(code, struct live_code, code)->memory;

	if (target_read(memory, address, bytes, size))
		return size;
	/* What follows the last page of committed code cannot be read. */
	size -= CODE_LOOKAHEAD;
	return target_read(memory, address, bytes, size) ? size : 0;
}

struct live_code live_code_of(const struct jvm *jvm)
{
	return (struct live_code){ { .arch = jvm->arch, .read = read_code }, jvm->vm.memory };
}

void live_code_deinit(struct live_code *live)
{
	code_deinit(&live->code);
}
