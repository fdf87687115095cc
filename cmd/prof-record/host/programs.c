#include "prof-record/host/programs.h"

#include <unistd.h>

#include "elf/go_module.h"
#include "elf/symbol_entries.h"
#include "prof-record/host/launch.h"
#include "runtimes/runtime.h"

enum { MAX_WORDS_TRIED = 16 };

/* Returns NULL unless `path`, which may be NULL, is of an ELF file that can be executed. */
static struct elf_file *open_program(const char *path)
{
	struct elf_file *elf = NULL;

	if (path && access(path, X_OK) == 0)
		error_destroy(elf_file_open(path, &elf));
	return elf;
}

/* javac and the JDK's other tools call JLI_Launch() too, but take no flags of the JVM. */
static bool is_java_launcher(const char *name)
{
	AUTO_FREE char *path = launch_find_program(name);
	AUTO(elf_file) elf =
		path && !strcmp(text_basename(path), "java") ? open_program(path) : NULL;
	struct symbol_entries symbols = { 0 };

	if (elf)
		error_destroy(symbol_entries_load(elf, elf_find_section(elf, ".dynsym"), &symbols));
	for (size_t i = 0; i < symbols.count; i++)
		if (strcmp(symbol_entries_get(&symbols, i).name, "JLI_Launch") == 0)
			return true;
	return false;
}

const char **command_add_java_flags(char **command, const char *language)
{
	LIST_OF(const char *) words = { 0 };

	*PUSH(&words) = command[0];
	/* They come first, so that the command's own flags override them. */
	if (language && (!strcmp(language, ANY_LANGUAGE) || !strcmp(language, hotspot_kind.name)) &&
	    is_java_launcher(command[0])) {
		*PUSH(&words) = "-XX:+UnlockDiagnosticVMOptions";
		*PUSH(&words) = "-XX:+DebugNonSafepoints";
	}
	while (*++command)
		*PUSH(&words) = *command;
	*PUSH(&words) = NULL;
	return words.items;
}

static bool is_go(const char *path)
{
	AUTO(elf_file) elf = open_program(path);

	return elf_is_go(elf);
}

bool targets_include_go(const struct targets *targets, char **command)
{
	for (size_t i = 0; command && command[i] && i < MAX_WORDS_TRIED; i++) {
		AUTO_FREE char *path = launch_find_program(command[i]);

		if (is_go(path))
			return true;
	}
	for (size_t i = 0; !command && i < targets->pids.count; i++) {
		AUTO_FREE char *path = text_format("/proc/%d/exe", targets->pids.items[i]);

		if (is_go(path))
			return true;
	}
	return false;
}
