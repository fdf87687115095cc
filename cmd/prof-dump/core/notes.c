/* The notes of a core file: its process, threads and mapped files. */
#include "prof-dump/core/core.h"

enum { MAX_NOTES_SIZE = 1 << 30, NOTE_ALIGNMENT = 4 };

/* Places in struct elf_prstatus and struct elf_prpsinfo, on any 64-bit processor. */
enum { STATUS_SIGNAL = 12, STATUS_TID = 32, STATUS_REGISTERS = 112 };
enum { INFO_PID = 24, INFO_NAME = 40 };

static bool read_status(struct core *core, struct cursor note)
{
	const struct ptrace_operations *operations = core->host.arch->ptrace;
	uint64_t words[2 * REGISTER_COUNT];

	cursor_seek(&note, STATUS_SIGNAL);
	int signal = cursor_u16(&note);

	cursor_seek(&note, STATUS_TID);
	struct core_thread thread = { .tid = (int32_t)cursor_u32(&note) };

	cursor_seek(&note, STATUS_REGISTERS);
	cursor_copy(&note, operations->word_count * sizeof(*words), words);
	if (note.failed || thread.tid <= 0 || table_get_number(&core->by_tid, (uint32_t)thread.tid))
		return false;
	operations->parse_state(words, &thread.state);
	core->signal = core->threads.count ? core->signal : signal;
	*PUSH(&core->threads) = thread;
	table_put_number(&core->by_tid, (uint32_t)thread.tid, core->threads.count);
	return true;
}

/* The notes of a thread follow its NT_PRSTATUS. */
static bool read_thread_pointer(struct core *core, struct cursor note)
{
	if (core->threads.count)
		core->threads.items[core->threads.count - 1].state.thread_pointer =
			cursor_u64(&note);
	return !note.failed;
}

static bool read_process_info(struct core *core, struct cursor note)
{
	cursor_seek(&note, INFO_PID);
	core->pid = (int32_t)cursor_u32(&note);
	core->parent = (int32_t)cursor_u32(&note);
	cursor_seek(&note, INFO_NAME);
	cursor_copy(&note, sizeof(core->comm) - 1, core->comm);
	cursor_copy(&note, sizeof(core->command) - 1, core->command);
	for (size_t end = strlen(core->command); end && core->command[end - 1] == ' ';)
		core->command[--end] = '\0';
	return !note.failed && core->pid > 0 && core->parent >= 0;
}

static bool read_auxiliary_vector(struct core *core, struct cursor note)
{
	while (cursor_left(&note)) {
		uint64_t type = cursor_u64(&note);
		uint64_t value = cursor_u64(&note);

		if (type == AT_SYSINFO_EHDR)
			core->vdso = value;
		else if (type == AT_RANDOM)
			core->main_stack = value;
	}
	return !note.failed;
}

/* A file that is mapped from its start again is another module: it may be another version. */
static struct core_module *find_module(struct core *core, struct dictionary *by_path,
				       const char *path, const struct core_region *region)
{
	union dictionary_value *latest = dictionary_at_text(by_path, path);

	if (!latest->pointer || !region->module_offset) {
		struct core_module *module = arena_allocate(&core->arena, 1, sizeof(*module));

		*module = (struct core_module){ .path = arena_text(&core->arena, path),
						.address = region->start };
		latest->pointer = *PUSH(&core->modules) = module;
	}
	return latest->pointer;
}

/* A count and a page size, then the start, end and first page of each mapping, then their paths. */
static bool read_files(struct core *core, struct cursor note)
{
	const size_t entry_size = 3 * sizeof(uint64_t);
	uint64_t count = cursor_u64(&note);
	uint64_t page_size = cursor_u64(&note);
	struct cursor entries = cursor_slice(&note, MIN(count, MAX_NOTES_SIZE) * entry_size);
	SCOPED(dictionary) by_path = { 0 };

	while (cursor_left(&entries)) {
		const char *path = cursor_string(&note);
		struct core_region region = { .start = cursor_u64(&entries) };

		region.end = cursor_u64(&entries);
		region.module_offset = cursor_u64(&entries) * page_size;
		if (note.failed)
			break;
		region.module = find_module(core, &by_path, path, &region);
		*PUSH(&core->regions) = region;
	}
	return !note.failed;
}

/* Returns false if the note is damaged. */
static bool read_note(struct core *core, const char *owner, uint32_t type, struct cursor note)
{
	if (!strcmp(owner, "LINUX"))
		return type != NT_ARM_TLS || read_thread_pointer(core, note);
	if (strcmp(owner, "CORE") != 0)
		return true;
	switch (type) {
	case NT_PRSTATUS:
		return read_status(core, note);
	case NT_PRPSINFO:
		return read_process_info(core, note);
	case NT_AUXV:
		return read_auxiliary_vector(core, note);
	case NT_FILE:
		return read_files(core, note);
	default:
		return true;
	}
}

static struct cursor take_padded(struct cursor *notes, uint32_t size)
{
	struct cursor part = cursor_slice(notes, size);

	cursor_bytes(notes, MIN(-size % NOTE_ALIGNMENT, cursor_left(notes)));
	return part;
}

static struct error *read_segment(struct core *core, const struct elf_segment *segment)
{
	const struct elf_file *elf = core->elf;
	uint64_t size = MIN(segment->file_size, elf->size - MIN(segment->offset, elf->size));
	AUTO_FREE uint8_t *bytes = NULL;
	bool is_whole = true;

	if (size > MAX_NOTES_SIZE)
		return error_create("%s: the notes are past the limit of 1 GB", elf->name);
	TRY(elf_read_block(elf, segment->offset, size, &bytes));
	for (struct cursor notes = cursor_over(bytes, size); cursor_left(&notes);) {
		uint32_t owner_size = cursor_u32(&notes);
		uint32_t note_size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		struct cursor owner = take_padded(&notes, owner_size);
		struct cursor note = take_padded(&notes, note_size);

		is_whole &= !notes.failed && owner_size &&
			    read_note(core, cursor_string(&owner), type, note);
	}
	return is_whole ? NULL : error_create("%s: the notes are damaged", elf->name);
}

void core_read_notes(struct core *core)
{
	const struct elf_segment *segment = elf_find_segment(core->elf, PT_NOTE);

	if (segment)
		core_add_flaw(core, read_segment(core, segment));
	if (core->threads.count && core->pid <= 0) {
		core_add_flaw(core, error_create("%s does not name its process", core->elf->name));
		core->pid = core->threads.items[0].tid;
	}
	if (core->threads.count && !core->modules.count)
		core_add_flaw(core,
			      error_advise(error_create("%s does not name the files that were "
							"mapped",
							core->elf->name),
					   "With very many mappings, raise "
					   "kernel.core_file_note_size_limit."));
}
