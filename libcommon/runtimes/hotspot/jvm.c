#include "runtimes/hotspot/jvm.h"

enum { MAX_THREADS = 1 << 16 };

struct error *jvm_init(struct jvm *jvm, struct runtime_image *image)
{
	jvm->arch = arch_by_machine(image->elf->machine);
	return vm_structs_init(&jvm->vm, image);
}

void jvm_deinit(struct jvm *jvm)
{
	frame_cache_deinit(&jvm->frame_cache);
	table_deinit(&jvm->threads);
	table_deinit(&jvm->routine_frames);
	arena_deinit(&jvm->arena);
}

bool jvm_is_ready(struct jvm *jvm, struct target_memory *memory, struct error **refusal)
{
	if (!jvm->vm.version && !*refusal) {
		jvm->vm.memory = memory;
		*refusal = vm_structs_load(&jvm->vm);
		if (jvm->vm.version)
			code_cache_init(&jvm->code_cache, &jvm->vm);
	}
	return jvm->vm.version;
}

bool jvm_next_thread(const struct vm_structs *vm, struct thread_cursor *cursor)
{
	uint64_t list = vm_read(vm, 0, VM_THREAD_LIST);
	size_t index = cursor->index++;

	/* Older versions link their threads, and newer ones keep an array. */
	if (!vm_has(vm, VM_THREADS_DATA))
		cursor->thread = index ? vm_read(vm, cursor->thread, VM_THREAD_NEXT) : list;
	else if (index < vm_read(vm, list, VM_THREADS_LENGTH))
		cursor->thread = target_u64(vm->memory, vm_read(vm, list, VM_THREADS_DATA) +
								index * sizeof(list));
	else
		cursor->thread = 0;
	return cursor->thread && index < MAX_THREADS;
}

bool jvm_thread_has_on_stack(const struct vm_structs *vm, uint64_t thread, uint64_t address)
{
	uint64_t base = vm_read(vm, thread, VM_THREAD_STACK_BASE);

	return address < base && base - address <= vm_read(vm, thread, VM_THREAD_STACK_SIZE);
}

uint64_t jvm_thread_of_stack(struct jvm *jvm, int32_t tid, uint64_t sp)
{
	uint64_t known = table_get_number(&jvm->threads, (uint32_t)tid);

	if (known && jvm_thread_has_on_stack(&jvm->vm, known, sp))
		return known;
	if (jvm->threads.count > MAX_THREADS)
		table_deinit(&jvm->threads);
	for (struct thread_cursor each = { 0 }; jvm_next_thread(&jvm->vm, &each);) {
		if (jvm_thread_has_on_stack(&jvm->vm, each.thread, sp)) {
			table_put_number(&jvm->threads, (uint32_t)tid, each.thread);
			return each.thread;
		}
	}
	return 0;
}
