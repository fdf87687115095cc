#include "runtimes/hotspot/threads.h"

#include <inttypes.h>
#include <stdio.h>

#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/objects.h"

enum { MAX_THREADS = 1 << 16, LOCK_STACK_CAPACITY = 8 };

/* The owner of a monitor that another thread has inflated, until the owner itself notices. */
enum { ANONYMOUS_OWNER = 1 };

/* JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER, in a java.lang.Thread's status. */
enum { STATUS_BLOCKED = 0x400 };

#define THREAD_CLASS "java/lang/Thread"
#define SYNCHRONIZER_CLASS "java/util/concurrent/locks/AbstractOwnableSynchronizer"

/* A place in the list of threads. A zeroed one is before the first. */
struct thread_cursor {
	size_t index;
	uint64_t thread; /* a JavaThread */
};

/* Returns false past the last. */
static bool next_thread(const struct jvm *jvm, struct thread_cursor *cursor)
{
	uint64_t list = vm_read(jvm, 0, VM_THREAD_LIST);
	size_t index = cursor->index++;

	/* Older versions link their threads, and newer ones keep an array. */
	if (!vm_has(jvm, VM_THREADS_DATA))
		cursor->thread = index ? vm_read(jvm, cursor->thread, VM_THREAD_NEXT) : list;
	else if (index < vm_read(jvm, list, VM_THREADS_LENGTH))
		cursor->thread =
			vm_word(jvm, vm_read(jvm, list, VM_THREADS_DATA) + index * sizeof(list));
	else
		cursor->thread = 0;
	return cursor->thread && index < MAX_THREADS;
}

static bool has_on_stack(const struct jvm *jvm, uint64_t thread, uint64_t address)
{
	uint64_t base = vm_read(jvm, thread, VM_THREAD_STACK_BASE);

	return address < base && base - address <= vm_read(jvm, thread, VM_THREAD_STACK_SIZE);
}

uint64_t jvm_thread_of_stack(struct jvm *jvm, int32_t tid, uint64_t sp)
{
	uint64_t known = table_get_number(&jvm->runtime.threads, (uint32_t)tid);

	if (known && has_on_stack(jvm, known, sp))
		return known;
	if (jvm->runtime.threads.count > MAX_THREADS)
		table_deinit(&jvm->runtime.threads);
	for (struct thread_cursor each = { 0 }; next_thread(jvm, &each);) {
		if (has_on_stack(jvm, each.thread, sp)) {
			table_put_number(&jvm->runtime.threads, (uint32_t)tid, each.thread);
			return each.thread;
		}
	}
	return 0;
}

static int32_t tid_of(const struct jvm *jvm, uint64_t thread)
{
	uint64_t native = vm_read(jvm, thread, VM_THREAD_NATIVE);

	return (int32_t)target_u32(jvm->runtime.memory,
				   native + vm_value(jvm, VM_NATIVE_THREAD_ID));
}

static uint64_t object_of(const struct jvm *jvm, uint64_t thread)
{
	return java_handle_object(jvm, thread + vm_value(jvm, VM_THREAD_OBJECT));
}

void jvm_name_threads(struct runtime *runtime, const struct table *names)
{
	struct jvm *jvm = CONTAINER_OF(runtime, struct jvm, runtime);

	if (!jvm_is_ready(jvm) || jvm->lacks_optional)
		return;
	for (struct thread_cursor each = { 0 }; next_thread(jvm, &each);) {
		struct buffer *name = table_get(names, (uint32_t)tid_of(jvm, each.thread));

		if (name)
			java_append_string(jvm,
					   java_read_reference(jvm, object_of(jvm, each.thread),
							       THREAD_CLASS, "name"),
					   name);
	}
}

/* The threads are indexed anew when one is not found, so that a dump takes linear time. */
static uint64_t find_thread(struct jvm *jvm, int32_t tid)
{
	uint64_t thread = table_get_number(&jvm->runtime.threads, (uint32_t)tid);

	if (thread && tid_of(jvm, thread) == tid)
		return thread;
	table_deinit(&jvm->runtime.threads);
	for (struct thread_cursor each = { 0 }; next_thread(jvm, &each);)
		table_put_number(&jvm->runtime.threads, (uint32_t)tid_of(jvm, each.thread),
				 each.thread);
	return table_get_number(&jvm->runtime.threads, (uint32_t)tid);
}

static bool has_on_lock_stack(const struct jvm *jvm, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + vm_value(jvm, VM_THREAD_LOCK_STACK);
	uint64_t slot = stack + vm_value(jvm, VM_LOCK_STACK_BASE);
	uint64_t end = thread + vm_read(jvm, stack, VM_LOCK_STACK_TOP);

	for (size_t i = 0; slot < end && i < LOCK_STACK_CAPACITY; i++, slot += sizeof(object))
		if (vm_word(jvm, slot) == object)
			return true;
	return false;
}

/* Up to Java 23 an owner is a JavaThread, or a lock record on its stack. Then it is a number. */
static bool owns_monitor(const struct jvm *jvm, uint64_t thread, uint64_t monitor, uint64_t object)
{
	uint64_t owner = vm_read(jvm, monitor, VM_MONITOR_OWNER);

	if (owner == ANONYMOUS_OWNER)
		return has_on_lock_stack(jvm, thread, object) ||
		       has_on_stack(jvm, thread, vm_read(jvm, monitor, VM_MONITOR_STACK_LOCKER));
	if (vm_has(jvm, VM_THREAD_OWNER_ID))
		return owner && owner == vm_read(jvm, thread, VM_THREAD_OWNER_ID);
	return owner == thread || has_on_stack(jvm, thread, owner);
}

static bool describe_lock(const struct jvm *jvm, const char *kind, uint64_t object,
			  struct lock_wait *wait)
{
	SCOPED(buffer) name = { 0 };

	if (!vm_append_symbol(jvm, vm_read(jvm, java_class_of(jvm, object), VM_KLASS_NAME), &name))
		return false;
	for (char *slash = buffer_text(&name); (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(wait->lock, sizeof(wait->lock), "%s 0x%" PRIx64 " (%.150s)", kind, object,
		 buffer_text(&name));
	return true;
}

static bool read_monitor(const struct jvm *jvm, uint64_t monitor, struct lock_wait *wait)
{
	uint64_t object = java_handle_object(jvm, monitor + vm_value(jvm, VM_MONITOR_OBJECT));

	*wait = (struct lock_wait){ .is_endless = true };
	for (struct thread_cursor each = { 0 }; !wait->holder && next_thread(jvm, &each);)
		if (owns_monitor(jvm, each.thread, monitor, object))
			wait->holder = tid_of(jvm, each.thread);
	return describe_lock(jvm, "monitor", object, wait);
}

/* A lock of java.util.concurrent knows its owner, whose `eetop` is its JavaThread. */
static bool read_synchronizer(const struct jvm *jvm, uint64_t object, struct lock_wait *wait)
{
	uint64_t owner =
		java_read_reference(jvm, object, SYNCHRONIZER_CLASS, "exclusiveOwnerThread");
	uint64_t thread = vm_word(jvm, java_find_field(jvm, owner, THREAD_CLASS, "eetop"));

	*wait = (struct lock_wait){ .holder = thread ? tid_of(jvm, thread) : 0 };
	return owner && describe_lock(jvm, "lock", object, wait);
}

/* The address of a Thread's status, or 0. Java 19 has moved it into an object of its own. */
static uint64_t find_status(const struct jvm *jvm, uint64_t object)
{
	uint64_t status = java_find_field(jvm, object, THREAD_CLASS, "threadStatus");

	if (status)
		return status;
	return java_find_field(jvm, java_read_reference(jvm, object, THREAD_CLASS, "holder"),
			       THREAD_CLASS "$FieldHolder", "threadStatus");
}

/* A thread in Object.wait() is blocked once it has been notified. */
static uint64_t monitor_to_reenter(const struct jvm *jvm, uint64_t thread)
{
	uint64_t monitor = vm_read(jvm, thread, VM_THREAD_WAITING_MONITOR);
	uint64_t status = monitor ? find_status(jvm, object_of(jvm, thread)) : 0;

	return status && target_u32(jvm->runtime.memory, status) & STATUS_BLOCKED ? monitor : 0;
}

bool jvm_find_lock(struct runtime *runtime, int32_t tid, struct lock_wait *wait)
{
	struct jvm *jvm = CONTAINER_OF(runtime, struct jvm, runtime);
	uint64_t thread = jvm_is_ready(jvm) && !jvm->lacks_optional ? find_thread(jvm, tid) : 0;

	if (!thread)
		return false;

	uint64_t monitor =
		vm_read(jvm, thread, VM_THREAD_PENDING_MONITOR) ?: monitor_to_reenter(jvm, thread);

	/* HotSpot clears its fields only after the thread has got the monitor. */
	if (monitor)
		return read_monitor(jvm, monitor, wait) && wait->holder != tid;
	return read_synchronizer(
		jvm, java_read_reference(jvm, object_of(jvm, thread), THREAD_CLASS, "parkBlocker"),
		wait);
}

/* HotSpot saves the last Java frame in the thread's anchor whenever that calls native code. */
uint64_t jvm_find_anchor(struct jvm *jvm, int32_t tid, uint64_t sp, struct registers *registers)
{
	uint64_t thread = jvm_thread_of_stack(jvm, tid, sp);
	uint64_t anchor = thread + vm_value(jvm, VM_THREAD_ANCHOR);
	uint64_t last_sp = vm_read(jvm, anchor, VM_ANCHOR_SP);

	if (!thread || !has_on_stack(jvm, thread, last_sp))
		return 0;

	/* A call into the JVM saves no pc, since that is its return address. */
	uint64_t pc = vm_read(jvm, anchor, VM_ANCHOR_PC) ?: vm_word(jvm, last_sp - sizeof(pc));

	*registers = registers_from_sp_and_pc(last_sp, pc);
	registers_set(registers, REGISTER_FP, vm_read(jvm, anchor, VM_ANCHOR_FP));
	return address_range_holds(jvm->code_cache, pc) ?
		       vm_read(jvm, thread, VM_THREAD_STACK_BASE) :
		       0;
}
