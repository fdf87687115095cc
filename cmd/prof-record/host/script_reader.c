#include "prof-record/host/script_reader.h"

#include <string.h>

#include "host/live.h"
#include "host/mapped_file.h"
#include "host/procfs.h"

enum { MAX_KNOWN_THREADS = 1 << 15 };

void script_reader_init(struct script_reader *reader, int32_t pid, const char *language)
{
	*reader = (struct script_reader){ .found = { .host = live_host(), .pid = pid },
					  .language = language };
}

void script_reader_deinit(struct script_reader *reader)
{
	process_runtime_deinit(&reader->found);
	table_deinit(&reader->inner_tids);
	runtime_stack_deinit(&reader->stack);
	reader->stack = (struct runtime_stack){ 0 };
}

static void search(struct script_reader *reader)
{
	SCOPED(buffer) text = { 0 };
	bool is_main = true;

	int32_t tid = procfs_live_thread(reader->found.pid);

	procfs_read(&text, "/proc/%d/maps", tid);
	for (char *rest = buffer_text(&text); rest && !reader->found.kind;) {
		struct observed_mapping mapping;
		AUTO(elf_file) elf = NULL;

		if (!procfs_parse_mapping(strsep(&rest, "\n"), &mapping) ||
		    !mapping_has_file(&mapping))
			continue;
		if (is_main || runtime_may_be_library(mapping.path))
			error_destroy(mapped_file_open(tid, &mapping, &elf));
		process_runtime_try(&reader->found, elf, &mapping, is_main, reader->language);
		is_main = false;
	}
}

bool script_reader_is_needed(struct script_reader *reader)
{
	if (reader->language && !reader->found.is_known && !reader->found.kind)
		search(reader);
	reader->found.is_known = true;
	return reader->found.kind && reader->found.runtime && reader->found.kind->capture;
}

static int32_t inner_tid(struct script_reader *reader, int32_t tid)
{
	int32_t inner = (int32_t)table_get_number(&reader->inner_tids, (uint32_t)tid);

	if (inner)
		return inner;
	if (reader->inner_tids.count > MAX_KNOWN_THREADS)
		table_deinit(&reader->inner_tids);
	inner = procfs_inner_tid(tid);
	table_put_number(&reader->inner_tids, (uint32_t)tid, (uint32_t)inner);
	return inner;
}

void script_reader_capture(struct script_reader *reader, int32_t tid,
			   struct observed_sample *sample)
{
	if (!sample->registers || !script_reader_is_needed(reader))
		return;

	struct runtime *runtime = reader->found.runtime;
	struct runtime_thread thread = { inner_tid(reader, tid), sample->registers,
					 &sample->stack };

	reader->stack.count = 0;
	reader->stack.is_truncated = false;
	target_memory_refresh(runtime->memory);
	runtime->kind->capture(runtime, &thread, &reader->stack);
	sample->script_frames = reader->stack.items;
	sample->script_depth = reader->stack.count;
	sample->flags |= reader->stack.is_truncated ? OBSERVED_SCRIPT_CUT : 0;
}
