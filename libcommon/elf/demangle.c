#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <pthread.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "elf/cpu_limit.h"
#include "elf/rust_legacy.h"
#include "elf/symbol_name.h"

/* The longest real name takes about a millisecond. */
#define MAX_CPU_TIME (100 * MILLISECOND)

/* How much of its caller's stack libiberty may use. A name that needs more gets a thread. */
enum { MAX_BORROWED_STACK = 3 << 20 };

struct demangling {
	const char *name;
	struct buffer text;
	bool succeeded;
	sigjmp_buf abandon;
};

/* A short name can stand for an astronomically long one. These demanglers hold no heap memory. */
static void collect(const char *piece, size_t size, void *context)
{
	struct demangling *job = context;

	if (job->text.size + size > DEMANGLE_MAX_OUTPUT)
		siglongjmp(job->abandon, 1);
	buffer_add(&job->text, piece, size);
}

/* The demanglers also walk parts of a name that they do not print, so time needs a limit too. */
static void *run_libiberty(void *context)
{
	/* libiberty's own limit refuses every name over 1,024 bytes, and real ones are longer. */
	const int cxx_options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
	struct demangling *job = context;

	if (sigsetjmp(job->abandon, 0) == 0) {
		cpu_limit_begin(&job->abandon, MAX_CPU_TIME);
		job->succeeded =
			job->name[1] == 'R' ?
				rust_demangle_callback(job->name, DMGL_NO_OPTS, collect, job) :
				cplus_demangle_v3_callback(job->name, cxx_options, collect, job);
	}
	cpu_limit_end();
	return NULL;
}

/*
 * libiberty recurses as deep as a name is long. It also keeps an array on the stack with an element
 * for each pair of a template and a reference, whose codes are I, and R or O.
 */
static size_t stack_needed(const char *name)
{
	enum { PER_BYTE = 512, PER_PAIR = 64 };
	size_t templates = 0;
	size_t references = 0;
	size_t length = 0;

	for (; name[length]; length++) {
		templates += name[length] == 'I';
		references += name[length] == 'R' || name[length] == 'O';
	}
	return PER_BYTE * length + PER_PAIR * templates * references;
}

/* Only a thread can be given a stack of any size. If there is no room, the name stays mangled. */
static void run_with_stack(struct demangling *job, size_t stack_size)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	if (pthread_attr_setstacksize(&attributes, stack_size) == 0 &&
	    pthread_create(&thread, &attributes, run_libiberty, job) == 0)
		pthread_join(thread, NULL);
	pthread_attr_destroy(&attributes);
}

char *demangle(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	size_t length = symbol_name_stem(name);

	if (length > DEMANGLE_MAX_INPUT)
		return NULL;
	AUTO_FREE char *stem = text_format("%.*s", (int)length, name);
	struct demangling job = { .name = stem };
	char *demangled = NULL;

	buffer_room(&job.text, DEMANGLE_MAX_OUTPUT); /* so that collect() never allocates */
	/* Rust goes first, because its older names are valid C++ names too. */
	if (rust_legacy_demangle(stem, &job.text))
		job.succeeded = true;
	else if (stack_needed(stem) <= MAX_BORROWED_STACK)
		run_libiberty(&job);
	else
		run_with_stack(&job, MAX_BORROWED_STACK + stack_needed(stem));
	if (job.succeeded && job.text.size)
		demangled = text_format("%s%s", buffer_text(&job.text),
					strcmp(strchrnul(name, '@'), PLT_SUFFIX) == 0 ? PLT_SUFFIX :
											"");
	buffer_deinit(&job.text);
	return demangled;
}
