#include "process/jit_advice.h"

#include "process/tasks.h"

struct generator {
	const char *kind; /* the word of --lang, or NULL if that does not read it */
	const char *file; /* if so, how the name of its executable or library begins */
	const char *advice;
};

static const struct generator generators[] = {
	{ "java", NULL, "Java writes a perf map on jcmd PID Compiler.perfmap" },
	{ "node", NULL, "node writes a perf map with --perf-basic-prof" },
	{ "python", NULL, "Python writes a perf map with -X perf" },
	{ "ruby", NULL, "Ruby writes a perf map with --yjit-perf" },
	{ "php", NULL, "PHP writes a perf map with opcache.jit_debug=16" },
	{ NULL, "libcoreclr.", ".NET writes a perf map with DOTNET_PerfMapEnabled=1" },
	{ NULL, "beam.", "Erlang writes a perf map with erl +JPperf true" },
	{ NULL, "luajit", "LuaJIT writes a perf map if it is built with -DLUAJIT_USE_PERFTOOLS" },
	{ NULL, "libluajit",
	  "LuaJIT writes a perf map if it is built with -DLUAJIT_USE_PERFTOOLS" },
	{ NULL, "libpypy", "--lang does not read PyPy" },
};

static bool has_mapped(const struct process *process, const char *prefix)
{
	for (size_t i = 0; i < process->space.count; i++) {
		const struct binary *binary = address_space_at(&process->space, i)->binary;

		if (binary && text_has_prefix(text_basename(binary->origin->mapping.path), prefix))
			return true;
	}
	return false;
}

static bool runs(const struct process *process, const struct generator *generator)
{
	const struct runtime_kind *kind = process->runtime.kind;

	if (kind)
		return generator->kind && strcmp(generator->kind, kind->name) == 0;
	return generator->file && has_mapped(process, generator->file);
}

const char *jit_advise_on_names(const struct process *process)
{
	if (process->jit && jit_names_are_written(process->jit))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(generators); i++)
		if (runs(process, &generators[i]))
			return generators[i].advice;
	return "have the runtime write a perf map";
}

/* A JVM whose tables can be read is unwound without frame pointers. */
const char *jit_advise_on_callers(const struct process *process)
{
	const struct process_runtime *found = &process->runtime;
	const char *command = process->details.command;

	if (found->refusal && strcmp(found->kind->name, "java") == 0 &&
	    !(command && strstr(command, "+PreserveFramePointer")))
		return "Java keeps them with -XX:+PreserveFramePointer";
	return NULL;
}
