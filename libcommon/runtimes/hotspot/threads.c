#include "runtimes/hotspot/threads.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/objects.h"

enum { LOCK_STACK_CAPACITY = 8 };

/* The owner of a monitor that another thread has inflated, until the owner itself notices. */
enum { ANONYMOUS_OWNER = 1 };

#define THREAD_CLASS "java/lang/Thread"
#define SYNCHRONIZER_CLASS "java/util/concurrent/locks/AbstractOwnableSynchronizer"

static int32_t tid_of(const struct vm_structs *vm, uint64_t thread)
{
	uint64_t native = vm_read(vm, thread, VM_THREAD_NATIVE);

	return (int32_t)target_u32(vm->memory, native + vm_value(vm, VM_NATIVE_THREAD_ID));
}

static uint64_t object_of(const struct vm_structs *vm, uint64_t thread)
{
	return java_handle_object(vm, thread + vm_value(vm, VM_THREAD_OBJECT));
}

void jvm_name_threads(const struct jvm *jvm, const struct table *names)
{
	const struct vm_structs *vm = &jvm->vm;

	for (struct thread_cursor each = { 0 }; jvm_next_thread(vm, &each);) {
		struct buffer *name = table_get(names, (uint32_t)tid_of(vm, each.thread));

		if (name)
			java_append_string(vm,
					   java_read_reference(vm, object_of(vm, each.thread),
							       THREAD_CLASS, "name"),
					   name);
	}
}

/* The threads are indexed anew when one is not found, so that a dump takes linear time. */
static uint64_t find_thread(struct jvm *jvm, int32_t tid)
{
	const struct vm_structs *vm = &jvm->vm;
	uint64_t thread = table_get_number(&jvm->threads, (uint32_t)tid);

	if (thread && tid_of(vm, thread) == tid)
		return thread;
	table_deinit(&jvm->threads);
	for (struct thread_cursor each = { 0 }; jvm_next_thread(vm, &each);)
		table_put_number(&jvm->threads, (uint32_t)tid_of(vm, each.thread), each.thread);
	return table_get_number(&jvm->threads, (uint32_t)tid);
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

/* Up to Java 23 an owner is a JavaThread, or a lock record on its stack. Then it is a number. */
static bool owns_monitor(const struct vm_structs *vm, uint64_t thread, uint64_t monitor,
			 uint64_t object)
{
	uint64_t owner = vm_read(vm, monitor, VM_MONITOR_OWNER);

	if (owner == ANONYMOUS_OWNER)
		return has_on_lock_stack(vm, thread, object) ||
		       jvm_thread_has_on_stack(vm, thread,
					       vm_read(vm, monitor, VM_MONITOR_STACK_LOCKER));
	if (vm_has(vm, VM_THREAD_OWNER_ID))
		return owner && owner == vm_read(vm, thread, VM_THREAD_OWNER_ID);
	return owner == thread || jvm_thread_has_on_stack(vm, thread, owner);
}

static bool describe_lock(const struct vm_structs *vm, const char *kind, uint64_t object,
			  struct lock_wait *wait)
{
	SCOPED(buffer) name = { 0 };

	if (!vm_append_symbol(vm, vm_read(vm, java_class_of(vm, object), VM_KLASS_NAME), &name))
		return false;
	for (char *slash = buffer_text(&name); (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(wait->lock, sizeof(wait->lock), "%s 0x%" PRIx64 " (%.150s)", kind, object,
		 buffer_text(&name));
	return true;
}

static bool read_monitor(const struct vm_structs *vm, uint64_t monitor, struct lock_wait *wait)
{
	uint64_t object = java_handle_object(vm, monitor + vm_value(vm, VM_MONITOR_OBJECT));

	*wait = (struct lock_wait){ .is_endless = true };
	for (struct thread_cursor each = { 0 }; !wait->holder && jvm_next_thread(vm, &each);)
		if (owns_monitor(vm, each.thread, monitor, object))
			wait->holder = tid_of(vm, each.thread);
	return describe_lock(vm, "monitor", object, wait);
}

/* A lock of java.util.concurrent knows its owner, whose `eetop` is its JavaThread. */
static bool read_synchronizer(const struct vm_structs *vm, uint64_t object, struct lock_wait *wait)
{
	uint64_t owner =
		java_read_reference(vm, object, SYNCHRONIZER_CLASS, "exclusiveOwnerThread");
	uint64_t thread = target_u64(vm->memory, java_find_field(vm, owner, THREAD_CLASS, "eetop"));

	*wait = (struct lock_wait){ .holder = thread ? tid_of(vm, thread) : 0 };
	return owner && describe_lock(vm, "lock", object, wait);
}

bool jvm_find_lock(struct jvm *jvm, int32_t tid, struct lock_wait *wait)
{
	const struct vm_structs *vm = &jvm->vm;
	uint64_t thread = find_thread(jvm, tid);

	if (!thread)
		return false;

	uint64_t monitor = vm_read(vm, thread, VM_THREAD_PENDING_MONITOR);

	if (monitor)
		return read_monitor(vm, monitor, wait);
	return read_synchronizer(
		vm, java_read_reference(vm, object_of(vm, thread), THREAD_CLASS, "parkBlocker"),
		wait);
}
