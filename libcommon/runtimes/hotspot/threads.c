#include "runtimes/hotspot/threads.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtimes/hotspot/frame.h"
#include "runtimes/hotspot/method.h"

enum { MAX_THREADS = 1 << 16, LOCK_STACK_CAPACITY = 8 };

/* The owner of a monitor that another thread has inflated, until the owner itself notices. */
enum { ANONYMOUS_OWNER = 1 };

#define THREAD_CLASS "java/lang/Thread"
#define SYNCHRONIZER_CLASS "java/util/concurrent/locks/AbstractOwnableSynchronizer"

/* NULL if the JVM has not started, or cannot be read. */
static const struct java_heap *open_heap(struct runtime *runtime)
{
	struct hotspot *hotspot = CONTAINER_OF(runtime, struct hotspot, runtime);

	if (!hotspot_is_ready(hotspot) || hotspot->vm.lacks_optional)
		return NULL;
	if (!hotspot->heap.vm)
		java_heap_init(&hotspot->heap, &hotspot->vm);
	return &hotspot->heap;
}

/* The JavaThread with that index, or 0 past the last. */
static uint64_t thread_at(const struct vm_structs *vm, size_t index)
{
	uint64_t list = vm_read(vm, 0, VM_THREAD_LIST);

	if (index >= MAX_THREADS || index >= vm_read(vm, list, VM_THREADS_LENGTH))
		return 0;
	return target_u64(vm->memory, vm_read(vm, list, VM_THREADS_DATA) + index * sizeof(list));
}

static int32_t tid_of(const struct vm_structs *vm, uint64_t thread)
{
	uint64_t native = vm_read(vm, thread, VM_THREAD_NATIVE);

	return (int32_t)target_u32(vm->memory, native + vm_value(vm, VM_NATIVE_THREAD_ID));
}

static uint64_t object_of(const struct java_heap *heap, uint64_t thread)
{
	return java_handle_object(heap, thread + vm_value(heap->vm, VM_THREAD_OBJECT));
}

void hotspot_name_threads(struct runtime *runtime, const struct table *names)
{
	const struct java_heap *heap = open_heap(runtime);
	uint64_t thread;

	for (size_t i = 0; heap && (thread = thread_at(heap->vm, i)); i++) {
		struct buffer *name = table_get(names, (uint32_t)tid_of(heap->vm, thread));

		if (name)
			java_append_string(heap,
					   java_read_reference(heap, object_of(heap, thread),
							       THREAD_CLASS, "name"),
					   name);
	}
}

/* The threads are indexed anew when one is not found, so that a dump takes linear time. */
static uint64_t find_thread(struct hotspot *hotspot, int32_t tid)
{
	const struct vm_structs *vm = &hotspot->vm;
	uint64_t thread = table_get_number(&hotspot->threads, (uint32_t)tid);

	if (thread && tid_of(vm, thread) == tid)
		return thread;
	table_deinit(&hotspot->threads);
	for (size_t i = 0; (thread = thread_at(vm, i)); i++)
		table_put_number(&hotspot->threads, (uint32_t)tid_of(vm, thread), thread);
	return table_get_number(&hotspot->threads, (uint32_t)tid);
}

static bool has_on_lock_stack(const struct vm_structs *vm, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + vm_value(vm, VM_THREAD_LOCK_STACK);
	uint64_t slot = stack + vm_value(vm, VM_LOCK_STACK_BASE);
	uint64_t end = thread + vm_read(vm, stack, VM_LOCK_STACK_TOP);

	for (size_t i = 0; slot < end && i < LOCK_STACK_CAPACITY; i++, slot += sizeof(object))
		if (target_u64(vm->memory, slot) == object)
			return true;
	return false;
}

static bool has_on_stack(const struct vm_structs *vm, uint64_t thread, uint64_t address)
{
	return vm_read(vm, thread, VM_THREAD_STACK_BASE) - address <=
	       vm_read(vm, thread, VM_THREAD_STACK_SIZE);
}

/* Up to Java 21 an owner is a JavaThread, or a lock record on its stack. Then it is a number. */
static bool owns_monitor(const struct vm_structs *vm, uint64_t thread, uint64_t monitor,
			 uint64_t object)
{
	uint64_t owner = vm_read(vm, monitor, VM_MONITOR_OWNER);

	if (owner == ANONYMOUS_OWNER)
		return has_on_lock_stack(vm, thread, object) ||
		       (vm->version >= 25 &&
			has_on_stack(vm, thread, vm_read(vm, monitor, VM_MONITOR_STACK_LOCKER)));
	if (vm->version >= 25)
		return owner && owner == vm_read(vm, thread, VM_THREAD_OWNER_ID);
	return owner == thread || has_on_stack(vm, thread, owner);
}

static bool describe_lock(const struct java_heap *heap, const char *kind, uint64_t object,
			  struct lock_wait *wait)
{
	const struct vm_structs *vm = heap->vm;
	SCOPED(buffer) name = { 0 };

	if (!vm_append_symbol(vm, vm_read(vm, java_class_of(heap, object), VM_KLASS_NAME), &name))
		return false;
	for (char *slash = buffer_text(&name); (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(wait->lock, sizeof(wait->lock), "%s 0x%" PRIx64 " (%.150s)", kind, object,
		 buffer_text(&name));
	return true;
}

static bool read_monitor(const struct java_heap *heap, uint64_t monitor, struct lock_wait *wait)
{
	const struct vm_structs *vm = heap->vm;
	uint64_t object = java_handle_object(heap, monitor + vm_value(vm, VM_MONITOR_OBJECT));
	uint64_t thread;

	*wait = (struct lock_wait){ .is_endless = true };
	for (size_t i = 0; !wait->holder && (thread = thread_at(vm, i)); i++)
		if (owns_monitor(vm, thread, monitor, object))
			wait->holder = tid_of(vm, thread);
	return describe_lock(heap, "monitor", object, wait);
}

/* A lock of java.util.concurrent knows its owner, whose `eetop` is its JavaThread while it lives.
 */
static bool read_synchronizer(const struct java_heap *heap, uint64_t object, struct lock_wait *wait)
{
	uint64_t owner =
		java_read_reference(heap, object, SYNCHRONIZER_CLASS, "exclusiveOwnerThread");
	uint64_t thread =
		target_u64(heap->vm->memory, java_find_field(heap, owner, THREAD_CLASS, "eetop"));

	*wait = (struct lock_wait){ .holder = thread ? tid_of(heap->vm, thread) : 0 };
	return owner && describe_lock(heap, "lock", object, wait);
}

bool hotspot_find_lock(struct runtime *runtime, int32_t tid, struct lock_wait *wait)
{
	const struct java_heap *heap = open_heap(runtime);
	uint64_t thread =
		heap ? find_thread(CONTAINER_OF(runtime, struct hotspot, runtime), tid) : 0;

	if (!thread)
		return false;

	uint64_t monitor = vm_read(heap->vm, thread, VM_THREAD_PENDING_MONITOR);

	if (monitor)
		return read_monitor(heap, monitor, wait);
	return read_synchronizer(
		heap,
		java_read_reference(heap, object_of(heap, thread), THREAD_CLASS, "parkBlocker"),
		wait);
}
