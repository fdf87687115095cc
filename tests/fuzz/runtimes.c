/*
 * The readers of this system's runtimes, on a target whose memory is the input. Its first byte
 * chooses the runtime, and every address leads somewhere into the rest.
 */
#include <glob.h>
#include <stdlib.h>

#include "runtimes/join.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char *const patterns[] = {
	"/usr/bin/python3",
	"/usr/bin/perl",
	"/usr/lib/*/libruby-*.so.*",
	"/usr/lib/jvm/default-java/lib/server/libjvm.so",
	"$JUDGES/node/22/lib/libnode.so.*",
	"$JUDGES/python/3.9/bin/python3",
	"$JUDGES/python/3.14t/bin/python3",
	"/usr/bin/php",
};

struct input_memory {
	struct memory_source source;
	struct code_map code;
	const uint8_t *bytes;
	size_t size;
};

static size_t read_input(struct memory_source *source, const struct iovec *local,
			 const struct iovec *remote, size_t count)
{
	const struct input_memory *input = CONTAINER_OF(source, struct input_memory, source);

	for (size_t i = 0; i < count; i++) {
		uintptr_t address = (uintptr_t)remote[i].iov_base;

		if (address >> 47)
			return i;
		for (size_t done = 0, piece; done < local[i].iov_len; done += piece) {
			size_t offset = (address + done) % input->size;

			piece = MIN(input->size - offset, local[i].iov_len - done);
			memcpy((uint8_t *)local[i].iov_base + done, input->bytes + offset, piece);
		}
	}
	return count;
}

static bool locate_anywhere(struct code_map *map UNUSED, uint64_t pc UNUSED,
			    struct code_place *place)
{
	*place = (struct code_place){ 0 };
	return true;
}

static struct runtime_image *image_of(size_t index)
{
	static struct runtime_image images[COUNT_OF(patterns)];
	struct runtime_image *image = &images[index];
	const char *rest = patterns[index];

	if (image->path)
		return image;

	bool is_judge = rest[0] == '$' && getenv("JUDGES");
	AUTO_FREE char *pattern = text_format("%s%s", is_judge ? getenv("JUDGES") : "",
					      is_judge ? strchr(rest, '/') : rest);
	glob_t found = { 0 };

	*image = (struct runtime_image){ .path = rest, .is_main = true };
	if (glob(pattern, 0, NULL, &found) == 0)
		error_destroy(elf_file_open(found.gl_pathv[0], &image->elf));
	globfree(&found);
	return image;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	enum { MIN_SIZE = 64, MAX_DEPTH = 64, STACK_ADDRESS = 0x100000 };
	static const struct runtime_kind *kinds[COUNT_OF(patterns)];

	if (size < MIN_SIZE)
		return 0;

	size_t index = bytes[0] % COUNT_OF(patterns);
	struct runtime_image *image = image_of(index);
	struct input_memory input = {
		{ .read = read_input }, { locate_anywhere }, bytes, size & ~(size_t)7
	};
	SCOPED(target_memory) memory = { .source = &input.source };
	AUTO(runtime) runtime = NULL;

	if (!kinds[index] && image->elf)
		kinds[index] = runtime_recognize(image);
	if (kinds[index])
		error_destroy(runtime_open(kinds[index], image, &memory, &runtime));
	if (!runtime)
		return 0;

	struct registers registers =
		registers_from_sp_and_pc(STACK_ADDRESS, target_u64(&memory, size + 4096));
	struct stack_memory stack = { .first = { STACK_ADDRESS, bytes, size } };
	struct runtime_thread thread = { bytes[8], &registers, &stack.first, true, stack.first };
	struct walked_frame frames[MAX_DEPTH];
	struct walk walk = { .arch = arch_host(), .frames = frames, .capacity = MAX_DEPTH };
	SCOPED(runtime_stack) captured = { 0 };
	SCOPED(buffer) callers = { 0 };
	SCOPED(runtime_join) join = { 0 };

	registers_set(&registers, REGISTER_FP, STACK_ADDRESS + 8 * bytes[1]);
	if (runtime->kind->capture)
		runtime->kind->capture(runtime, &thread, &captured);
	if (runtime->kind->capture_callers)
		runtime->kind->capture_callers(runtime, &thread, &callers);
	walk.hook = runtime_join_begin(&join, runtime, &thread, &captured);
	walk_stack(&walk, &input.code, &registers, &stack);
	runtime_join_finish(&join, &walk, false);
	return 0;
}
