#include "runtimes/hotspot/method.h"

enum { MAX_LINE_ENTRIES = 1 << 16, LINE_ESCAPE = 0xff };

struct address_range method_bytecodes(const struct jvm *jvm, uint64_t method)
{
	uint64_t header = vm_read(jvm, method, VM_METHOD_CONST);
	uint64_t start = header + vm_value(jvm, VM_CONST_METHOD_SIZEOF);

	return (struct address_range){ start,
				       start + vm_read(jvm, header, VM_CONST_METHOD_CODE_SIZE) };
}

static uint32_t read_zigzag(const struct jvm *jvm, uint64_t *address)
{
	uint32_t value = vm_read_compressed(jvm, address);

	return value >> 1 ^ -(value & 1);
}

/* The table at `address` holds steps from one pair of index and line to the next, unsorted. */
static void find_lines(const struct jvm *jvm, uint64_t address, int64_t bci,
		       struct runtime_frame *frame)
{
	uint32_t index = 0;
	uint32_t line = 0;
	uint32_t best = 0;

	for (size_t i = 0; i < MAX_LINE_ENTRIES; i++) {
		uint8_t step = target_u8(jvm->runtime.memory, address++);

		if (!step)
			break;
		index += step == LINE_ESCAPE ? read_zigzag(jvm, &address) : step >> 3U;
		line += step == LINE_ESCAPE ? read_zigzag(jvm, &address) : step & 7U;
		if (!frame->start_line || line < frame->start_line)
			frame->start_line = line;
		if (index <= (bci == BCI_ENTRY ? 0 : bci) && index >= best) {
			best = index;
			frame->line = line;
		}
	}
}

/* Each half of a surrogate pair takes three bytes, as if it were a character. */
static bool read_surrogate_pair(struct cursor *bytes, uint32_t *point)
{
	enum { SIZE = 6, LEAD = 0xed, HIGH = 0xa0, LOW = 0xb0, PAIRED = 0x10000 };
	struct cursor rest = *bytes;
	const uint8_t *pair = cursor_bytes(&rest, SIZE);

	if (rest.failed || pair[0] != LEAD || (pair[1] & 0xf0) != HIGH || pair[3] != LEAD ||
	    (pair[4] & 0xf0) != LOW)
		return false;
	*point = PAIRED + ((pair[1] & 0xfU) << 16 | (pair[2] & 0x3fU) << 10 |
			   (pair[4] & 0xfU) << 6 | (pair[5] & 0x3fU));
	*bytes = rest;
	return true;
}

/* No Symbol that names something is empty or holds a zero byte, which tells most stray ones. */
bool vm_append_symbol(const struct jvm *jvm, uint64_t symbol, struct buffer *text)
{
	uint8_t body[MAX_RUNTIME_TEXT / 2 - 1];
	uint64_t length = vm_read(jvm, symbol, VM_SYMBOL_LENGTH);
	uint32_t point;

	if (!length || length > sizeof(body) ||
	    !target_read(jvm->runtime.memory, symbol + vm_value(jvm, VM_SYMBOL_BODY), body,
			 length) ||
	    memchr(body, 0, length))
		return false;
	for (struct cursor bytes = cursor_over(body, length); cursor_left(&bytes);)
		if (read_surrogate_pair(&bytes, &point))
			buffer_add_code_point(text, point);
		else
			buffer_add_byte(text, cursor_u8(&bytes));
	return true;
}

bool vm_append_constant(const struct jvm *jvm, uint64_t pool, uint64_t index, struct buffer *text)
{
	uint64_t slot = pool + vm_value(jvm, VM_POOL_SIZEOF) + index * sizeof(uint64_t);

	return index && vm_append_symbol(jvm, vm_word(jvm, slot), text);
}

/*
 * A hidden class, such as a lambda's, is named Outer$$Lambda$12+0x0000000800c01234. Some versions
 * have only the address or the serial number. Both are dropped, since they differ from run to run.
 */
static void trim_hidden_class(struct buffer *name)
{
	const char *text = buffer_text(name);
	const char *address = strstr(text, "+0x");
	const char *lambda = strstr(text, "$$Lambda");

	if (address || lambda)
		name->size = (size_t)((lambda ? lambda + strlen("$$Lambda") : address) - text);
}

/* The file is given below its package's folder, where it lies in a tree of sources. */
static const char *describe_file(struct jvm *jvm, uint64_t pool, const char *class_name)
{
	const char *slash = strrchr(class_name, '/');
	uint64_t index =
		vm_has(jvm, VM_POOL_SOURCE_FILE) ?
			vm_read(jvm, pool, VM_POOL_SOURCE_FILE) :
			vm_read(jvm, vm_read(jvm, pool, VM_POOL_HOLDER), VM_KLASS_SOURCE_FILE);
	SCOPED(buffer) path = { 0 };

	buffer_add(&path, class_name, slash ? (size_t)(slash + 1 - class_name) : 0);
	if (!vm_append_constant(jvm, pool, index, &path))
		return NULL;
	return frame_cache_text(&jvm->runtime, &path);
}

bool method_describe(struct jvm *jvm, uint64_t method, int64_t bci, struct runtime_frame *frame)
{
	uint64_t header = vm_read(jvm, method, VM_METHOD_CONST);
	uint64_t pool = vm_read(jvm, header, VM_CONST_METHOD_POOL);
	uint64_t klass = vm_read(jvm, pool, VM_POOL_HOLDER);
	SCOPED(buffer) name = { 0 };

	*frame = (struct runtime_frame){ 0 };
	if (!vm_append_symbol(jvm, vm_read(jvm, klass, VM_KLASS_NAME), &name))
		return false;
	trim_hidden_class(&name);
	frame->file = describe_file(jvm, pool, buffer_text(&name));
	for (char *slash = buffer_text(&name); (slash = strchr(slash, '/'));)
		*slash = '.';
	buffer_add_byte(&name, '.');
	if (!vm_append_constant(jvm, pool, vm_read(jvm, header, VM_CONST_METHOD_NAME), &name))
		return false;
	frame->function = frame_cache_text(&jvm->runtime, &name);
	if (vm_read(jvm, header, VM_CONST_METHOD_FLAGS) & vm_value(jvm, VM_CONST_METHOD_HAS_LINES))
		find_lines(jvm, method_bytecodes(jvm, method).end, bci, frame);
	return true;
}
