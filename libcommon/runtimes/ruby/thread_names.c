/* The names that a program has given its threads, with Thread#name=. */
#include "runtimes/ruby/ruby.h"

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
