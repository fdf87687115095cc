#include "prof-record/host/java_launcher.h"

#include <stdlib.h>

#include "elf/symbol_entries.h"
#include "process/process_runtime.h"
#include "prof-record/host/launch.h"
#include "runtimes/hotspot/hotspot.h"

/* javac and the JDK's other tools call JLI_Launch() too, but take no flags of the JVM. */
static bool is_java_launcher(const char *name)
{
	AUTO_FREE char *path = launch_find_program(name);
	AUTO(elf_file) elf = NULL;
	struct symbol_entries symbols = { 0 };

	if (!path || strcmp(text_basename(path), "java") != 0)
		return false;
	error_destroy(elf_file_open(path, &elf));
	if (elf)
		error_destroy(symbol_entries_load(elf, elf_find_section(elf, ".dynsym"), &symbols));
	for (size_t i = 0; i < symbols.count; i++)
		if (strcmp(symbol_entries_get(&symbols, i).name, "JLI_Launch") == 0)
			return true;
	return false;
}

const char **java_launcher_add_flags(char **command, const char *language)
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
