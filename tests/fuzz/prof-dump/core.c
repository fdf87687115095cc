/* A core file, all the way to the stream: notes, mappings, stacks, locks and deadlocks. */
#include "elf/file.h"
#include "prof-dump/core/threads.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static struct error *discard(struct sink *sink UNUSED, const void *bytes UNUSED, size_t size UNUSED)
{
	return NULL;
}

static struct error *dump_bytes(const uint8_t *bytes, size_t size)
{
	SCOPED(core) core = { 0 };
	SCOPED(dump) dump = { 0 };
	struct elf_file *elf = NULL;

	TRY(elf_file_from_memory(bytes, size, "input", &elf));
	TRY(core_adopt(&core, elf));
	dump_core_threads(&dump, &core);
	return dump_write(&dump, &(struct sink){ discard });
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	error_destroy(dump_bytes(bytes, size));
	return 0;
}
