/* Finds the virtual machine, its Ractors and their threads. */
#include "runtimes/ruby/ruby.h"
#include "runtimes/thread_id.h"

enum {
	MAX_VM_SEARCHES = 64,
	MAX_VM_HEAD_WORDS = 12,
	MAX_THREADS = 1 << 15,
	MAX_RACTORS = 1024,
	MAX_RACTOR_SIZE = 1024,
	VM_RACTORS = 8, /* the head of their list follows `self` */
};

/* The VM's first fields include its main thread, which points back to it. 0 if `vm` is no VM. */
static uint64_t main_thread_of(struct ruby *ruby, uint64_t vm)
{
	struct target_memory *memory = ruby->runtime.memory;

	memory->failed = false;
	/* The first Ractor's node points back to the head of the list. */
	if (vm % RUBY_WORD ||
	    ruby_word(ruby, ruby_word(ruby, vm, VM_RACTORS), RUBY_WORD) != vm + VM_RACTORS)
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

/* From 3.3 the variable is not exported, so it is looked for in .bss, once Ruby has started. */
static uint64_t find_vm(struct ruby *ruby)
{
	struct address_range *place = &ruby->vm_ptr;

	if (place->end - place->start == RUBY_WORD)
		return ruby_word(ruby, place->start, 0);
	if (!ruby_word(ruby, ruby->string_class, 0) || ruby->vm_searches >= MAX_VM_SEARCHES)
		return 0;
	ruby->vm_searches++;
	for (uint64_t address = place->start; address < place->end; address += RUBY_WORD) {
		uint64_t vm = ruby_word(ruby, address, 0);

		if (vm > UINT16_MAX && main_thread_of(ruby, vm)) {
			*place = (struct address_range){ address, address + RUBY_WORD };
			return vm;
		}
	}
	return 0;
}

/* A native thread has its pthread_t after a serial number and, from 3.3, after the VM. */
static bool is_run_by(struct ruby *ruby, uint64_t thread, int32_t tid)
{
	unsigned minor = ruby->layout->minor;
	uint64_t native = ruby_word(ruby, thread, ruby->layout->thread_native);

	if (native && minor >= 2)
		native = ruby_word(ruby, native, minor == 2 ? RUBY_WORD : 2 * RUBY_WORD);
	return native && pthread_has_tid(&ruby->runtime, native, tid);
}

/* The main Ractor's list of threads shows where in a Ractor the head of such a list lies. */
static uint64_t find_list_offset(struct ruby *ruby, uint64_t main_thread)
{
	uint64_t ractor = ruby_word(ruby, main_thread, ruby->layout->thread_ractor);
	uint64_t node = main_thread + ruby->layout->thread_node;

	for (size_t i = 0; node && i < MAX_THREADS; i++) {
		if (node - ractor < MAX_RACTOR_SIZE &&
		    ruby_word(ruby, node - ruby->layout->thread_node,
			      ruby->layout->thread_ractor) != ractor)
			return node - ractor;
		node = ruby_word(ruby, node, RUBY_WORD);
	}
	return 0;
}

static uint64_t search_ractors(struct ruby *ruby, uint64_t vm, int32_t tid)
{
	uint64_t main_thread = main_thread_of(ruby, vm);

	if (!main_thread || is_run_by(ruby, main_thread, tid))
		return main_thread;

	uint64_t main_ractor = ruby_word(ruby, main_thread, ruby->layout->thread_ractor);
	uint64_t ractor_node = ruby_word(ruby, vm, VM_RACTORS);
	/* The main Ractor is the first. */
	uint64_t to_head = main_ractor + find_list_offset(ruby, main_thread) - ractor_node;
	size_t threads = 0;

	for (size_t i = 0; ractor_node && ractor_node != vm + VM_RACTORS && i < MAX_RACTORS; i++) {
		uint64_t head = ractor_node + to_head;

		for (uint64_t node = ruby_word(ruby, head, 0);
		     node && node != head && threads++ < MAX_THREADS;
		     node = ruby_word(ruby, node, 0))
			if (is_run_by(ruby, node - ruby->layout->thread_node, tid))
				return node - ruby->layout->thread_node;
		ractor_node = ruby_word(ruby, ractor_node, 0);
	}
	return 0;
}

/* A system thread serves one Ruby thread after another, and one that ends leaves its list. */
static bool is_still_run_by(struct ruby *ruby, uint64_t thread, int32_t tid)
{
	uint64_t node = thread + ruby->layout->thread_node;

	return ruby_word(ruby, ruby_word(ruby, node, 0), RUBY_WORD) == node &&
	       is_run_by(ruby, thread, tid);
}

uint64_t ruby_find_thread(struct ruby *ruby, int32_t tid)
{
	uint64_t thread = table_get_number(&ruby->threads, (uint32_t)tid);

	if (!thread || !is_still_run_by(ruby, thread, tid))
		thread = search_ractors(ruby, find_vm(ruby), tid);
	if (ruby->threads.count > MAX_THREADS)
		table_deinit(&ruby->threads);
	if (thread)
		table_put_number(&ruby->threads, (uint32_t)tid, thread);
	ruby->runtime.memory->failed = false;
	return thread;
}
