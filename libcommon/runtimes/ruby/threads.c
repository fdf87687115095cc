/* Finds the virtual machine, its Ractors and their threads. */
#include "runtimes/ruby/ruby.h"

enum {
	MAX_VM_HEAD_WORDS = 12,
	MAX_RACTORS = 1024,
	MAX_RACTOR_SIZE = 1024,
	VM_RACTORS = 8, /* the head of their list follows `self` */
};

/* A node of a circular list. */
enum { NODE_NEXT = 0, NODE_PREVIOUS = 8 };

/* The VM's first fields include its main thread, which points back to it. 0 if `vm` is no VM. */
static uint64_t main_thread_of(struct ruby *ruby, uint64_t vm)
{
	/* The first Ractor's node points back to the head of the list. */
	if (vm % RUBY_WORD ||
	    ruby_word(ruby, ruby_word(ruby, vm, VM_RACTORS), NODE_PREVIOUS) != vm + VM_RACTORS)
		return 0;
	for (uint64_t i = 0; i < MAX_VM_HEAD_WORDS; i++) {
		uint64_t thread = ruby_word(ruby, vm, i * RUBY_WORD);

		if (thread && ruby_word(ruby, thread, ruby->layout->thread_vm) == vm &&
		    ruby_word(ruby, thread, ruby->layout->thread_ractor) ==
			    ruby_word(ruby, vm, (i - 1) * RUBY_WORD))
			return thread;
	}
	return 0;
}

static bool is_vm(struct ruby *ruby, uint64_t vm)
{
	return vm > UINT16_MAX && main_thread_of(ruby, vm);
}

/* From 3.3 the variable is not exported, so it is looked for in .bss, once Ruby has started. */
static uint64_t find_vm(struct ruby *ruby)
{
	if (!ruby->vm.address && !ruby_word(ruby, ruby->string_class, 0))
		return 0;
	return ruby_read_variable(ruby, &ruby->vm, is_vm);
}

/* A native thread has its pthread_t after a serial number and, from 3.3, after the VM. */
static uint64_t pthread_of(struct ruby *ruby, uint64_t thread)
{
	unsigned version = ruby->layout->version;
	uint64_t native = ruby_word(ruby, thread, ruby->layout->thread_native);

	if (!native || version == 31)
		return native;
	return ruby_word(ruby, native, version == 32 ? RUBY_WORD : 2 * RUBY_WORD);
}

/* The main Ractor, which is the first, shows where in a Ractor the head of its threads lies. */
static uint64_t find_list_offset(struct ruby *ruby, uint64_t vm)
{
	uint64_t main_thread = main_thread_of(ruby, vm);
	uint64_t ractor = ruby_word(ruby, main_thread, ruby->layout->thread_ractor);
	uint64_t node = main_thread + ruby->layout->thread_node;

	for (size_t i = 0; main_thread && node && i < MAX_THREAD_STATES; i++) {
		if (node - ractor < MAX_RACTOR_SIZE &&
		    ruby_word(ruby, node - ruby->layout->thread_node,
			      ruby->layout->thread_ractor) != ractor)
			return node - ruby_word(ruby, vm, VM_RACTORS);
		node = ruby_word(ruby, node, NODE_PREVIOUS);
	}
	return 0;
}

/* New threads are added at the tail of the list, whose head is the owner. */
static uint64_t next_thread(const struct state_list *list, uint64_t thread)
{
	struct ruby *ruby = ruby_of(list->runtime);
	uint64_t node = ruby_word(ruby, thread ? thread + ruby->layout->thread_node : list->owner,
				  NODE_PREVIOUS);

	return node && node != list->owner ? node - ruby->layout->thread_node : 0;
}

static void read_tids(struct runtime *runtime, uint64_t thread, int32_t tids[TID_CANDIDATES])
{
	pthread_read_tids(runtime, pthread_of(ruby_of(runtime), thread), tids);
}

/* A system thread serves one Ruby thread after another, and one that ends leaves its list. */
static bool is_used_by(struct runtime *runtime, uint64_t thread, int32_t tid)
{
	struct ruby *ruby = ruby_of(runtime);
	uint64_t node = thread + ruby->layout->thread_node;
	uint64_t next = ruby_word(ruby, node, NODE_NEXT);

	return next != node && ruby_word(ruby, next, NODE_PREVIOUS) == node &&
	       pthread_has_tid(runtime, pthread_of(ruby, thread), tid);
}

uint64_t ruby_find_thread(struct ruby *ruby, int32_t tid)
{
	uint64_t vm = find_vm(ruby);
	uint64_t ractor = vm ? ruby_word(ruby, vm, VM_RACTORS) : 0;
	uint64_t thread = 0;
	size_t budget = MAX_THREAD_STATES;

	if (ractor && !ruby->ractor_threads)
		ruby->ractor_threads = find_list_offset(ruby, vm);
	for (size_t i = 0; ruby->ractor_threads && !thread && ractor && ractor != vm + VM_RACTORS &&
			   i < MAX_RACTORS;
	     i++) {
		struct state_list list = { &ruby->runtime, ractor + ruby->ractor_threads,
					   next_thread, read_tids, is_used_by };

		thread = thread_states_find(&list, tid, &budget);
		ractor = ruby_word(ruby, ractor, NODE_NEXT);
	}
	ruby->runtime.memory->failed = false;
	return thread;
}

/* The names are those that the program has set with Thread#name=. */
void ruby_name_threads(struct runtime *runtime, const struct table *names)
{
	struct ruby *ruby = ruby_of(runtime);

	TABLE_FOR_EACH(entry, names) {
		uint64_t thread = ruby_find_thread(ruby, (int32_t)entry->key);

		if (thread)
			ruby_add_string(ruby, ruby_word(ruby, thread, ruby->layout->thread_name),
					entry->pointer);
	}
}
