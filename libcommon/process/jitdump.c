#include "process/jitdump.h"

enum { MAGIC = 0x4A695444, RECORD_HEADER_SIZE = 16, FLAGS_OFFSET = 32, ARCH_TIMESTAMP = 1 };
enum { JIT_CODE_LOAD, JIT_CODE_MOVE };

bool jitdump_has_magic(struct cursor file)
{
	return cursor_u32(&file) == MAGIC;
}

bool jitdump_counts_ticks(struct cursor file)
{
	cursor_bytes(&file, FLAGS_OFFSET);
	return cursor_u64(&file) & ARCH_TIMESTAMP;
}

struct jitdump_record jitdump_parse(struct cursor *bytes, uint64_t offset)
{
	/* The file's header has a version where a record has its size, which then follows. */
	if (offset == 0)
		cursor_u32(bytes);

	uint32_t type = cursor_u32(bytes);
	struct jitdump_record record = { .size = cursor_u32(bytes) };

	if (offset != 0 && (type == JIT_CODE_LOAD || type == JIT_CODE_MOVE)) {
		record.time = (int64_t)cursor_u64(bytes);
		cursor_bytes(bytes, 16); /* the process, the thread and the address again */
		record.old_start = type == JIT_CODE_MOVE ? cursor_u64(bytes) : 0;
		record.start = cursor_u64(bytes);
		record.end = record.start + cursor_u64(bytes);
		cursor_u64(bytes); /* the serial number */
		record.has_name = type == JIT_CODE_LOAD;
	}
	return bytes->failed || record.size < RECORD_HEADER_SIZE ? (struct jitdump_record){ 0 } :
								   record;
}
