#include "elf/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "elf/cpu_limit.h"
#include "elf/rust_legacy.h"
#include "elf/symbol_name.h"

/* The longest real name takes about a millisecond. */
#define MAX_CPU_TIME (100 * MILLISECOND)

struct demangler_output {
	struct buffer text;
	sigjmp_buf abandon;
};

/* A short name can stand for an astronomically long one. These demanglers hold no heap memory. */
static void collect(const char *piece, size_t size, void *context)
{
	struct demangler_output *output = context;

	if (output->text.size + size > DEMANGLE_MAX_OUTPUT)
		siglongjmp(output->abandon, 1);
	buffer_add(&output->text, piece, size);
}

/* The demanglers also walk parts of a name that they do not print, so time needs a limit too. */
static bool run_libiberty(struct demangler_output *output, const char *name)
{
	if (sigsetjmp(output->abandon, 0))
		return false;
	cpu_limit_begin(&output->abandon, MAX_CPU_TIME);
	if (name[1] == 'R')
		return rust_demangle_callback(name, DMGL_NO_OPTS, collect, output);
	/* libiberty's own limit refuses every name over 1,024 bytes, and real ones are longer. */
	return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
					  collect, output);
}

/* Rust goes first, because its older names are valid C++ names too. */
static bool run_demanglers(struct demangler_output *output, const char *name)
{
	if (name[1] == 'Z' && rust_legacy_demangle(name, &output->text))
		return true;
	buffer_room(&output->text, DEMANGLE_MAX_OUTPUT); /* so that collect() never allocates */

	bool succeeded = run_libiberty(output, name);
	cpu_limit_end();
	return succeeded;
}

char *demangle(const char *name)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;
	size_t length = symbol_name_stem(name);

	if (length > DEMANGLE_MAX_INPUT)
		return NULL;
	AUTO_FREE char *stem = text_format("%.*s", (int)length, name);
	struct demangler_output output = { 0 };

	if (!run_demanglers(&output, stem) || !output.text.size) {
		buffer_deinit(&output.text);
		return NULL;
	}
	if (strcmp(strchrnul(name, '@'), PLT_SUFFIX) == 0)
		buffer_add_text(&output.text, PLT_SUFFIX);

	char *demangled = text_copy(buffer_text(&output.text));
	buffer_deinit(&output.text);
	return demangled;
}
