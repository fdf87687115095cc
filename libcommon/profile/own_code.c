#include "profile/own_code.h"

#include "profile/function.h"

/* Each list of texts ends with NULL. */

/* The folders of shared libraries that came with the system or from a package manager. */
static const char *const system_folders[] = {
	"/lib/",       "/lib32/", "/lib64/",	      "/usr/lib", "/usr/local/lib",
	"/nix/store/", "/snap/",  "/home/linuxbrew/", NULL,
};

/* How the names of system libraries and runtimes begin, wherever they are installed. */
static const char *const runtime_libraries[] = {
	"ld-linux",	"ld-musl",    "ld-2.",	   "libc.",    "libc-2.",   "libm.",
	"libm-2.",	"libpthread", "libstdc++", "libc++",   "libgcc_s.", "libgomp.",
	"libgfortran.", "libasan.",   "libpython", "libruby",  "libperl.",  "libnode.",
	"libphp",	"libjvm.",    "libjli.",   "libjava.", "libuv.",    "libprofpipe",
	"libcoreclr.",	"libclrjit.", "libluajit", "libpypy",  NULL,
};

/* The executables of runtimes. A version may follow the name. */
static const char *const interpreters[] = {
	"python", "pypy",    "ruby",	"perl",	  "node",     "nodejs", "java",
	"php",	  "php-fpm", "php-cgi", "luajit", "beam.smp", "dotnet", NULL,
};

/* Parts of the paths of installed packages and standard libraries, compiled or not. */
static const char *const package_folders[] = {
	"/site-packages/", "/dist-packages/",  "/lib/python",
	"/lib64/python",   "/lib/pypy",	       "node_modules/",
	"/gems/",	   "/lib/ruby/",       "/perl5/",
	"/lib/perl/",	   "/share/perl/",     "-gnu/perl",
	"/vendor/",	   "/usr/share/",      "/lib/jvm/",
	"/usr/include/",   "/include/c++/",    "/lib/gcc/",
	"/lib/clang/",	   "/rustc/",	       "/rust/deps/",
	"/.cargo/",	   "/cargo/registry/", "/.rustup/",
	"/pkg/mod/",	   "/conda/pkgs/",     NULL,
};

/* How runtimes name the files that are built into them, and Java those of well-known packages. */
static const char *const library_scripts[] = {
	"<frozen ",	"<internal:", "node:",	     "java/",	       "javax/",
	"jdk/",		"sun/",	      "com/sun/",    "jakarta/",       "kotlin/",
	"kotlinx/",	"scala/",     "clojure/",    "groovy/",	       "org/apache/",
	"org/eclipse/", "org/junit/", "org/slf4j/",  "org/hibernate/", "org/springframework/",
	"io/netty/",	"io/grpc/",   "com/google/", "com/fasterxml/", "ch/qos/",
	NULL,
};

/* How the names of library functions begin, for code whose source file is not known. */
static const char *const library_names[] = {
	"std::",
	"__gnu_cxx::",
	"core::",
	"alloc::",
	"<std::",
	"<core::",
	"<alloc::",
	"java.",
	"java/",
	"Ljava/",
	"jdk.",
	"jdk/",
	"Ljdk/",
	"sun.",
	"sun/",
	"Lsun/",
	"Builtin:",
	"Builtins_",

	"BytecodeHandler:",
	"runtime.",
	NULL,
};

/* The first components of the import paths of Go's standard library. */
static const char go_packages[] =
	" archive bufio bytes cmp compress container context crypto database debug embed encoding"
	" errors expvar flag fmt go hash html image index internal io iter log maps math mime net os"
	" path plugin reflect regexp runtime slices sort strconv strings sync syscall testing text"
	" time unicode unique vendor weak ";

static bool begins_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text_has_prefix(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool holds_any(const char *text, const char *const *parts)
{
	while (*parts && !strstr(text, *parts))
		parts++;
	return *parts;
}

bool module_is_interpreter(const struct module *module)
{
	const char *name = module_name(module);

	for (const char *const *known = interpreters; *known; known++) {
		if (!text_has_prefix(name, *known))
			continue;
		char next = name[strlen(*known)];

		if (!next || (next >= '0' && next <= '9'))
			return true;
	}
	return false;
}

bool module_is_foreign(const struct module *module)
{
	const char *name = module_name(module);

	if (module->path[0] == '[')
		return true;
	if (!module_is_shared_library(module))
		return module_is_interpreter(module) || text_has_prefix(name, "ld-") ||
		       (!(module->flags & MODULE_MAIN) && holds_any(module->path, package_folders));
	return begins_with_any(module->path, system_folders) ||
	       begins_with_any(name, runtime_libraries) || holds_any(module->path, package_folders);
}

static bool is_go_library(const struct symbol *symbol)
{
	const char *extension = strrchr(symbol->file, '.');

	if (!extension || (strcmp(extension, ".go") != 0 && strcmp(extension, ".s") != 0))
		return false;

	size_t size = strcspn(symbol->function, "/[(");
	size_t first_size = symbol->function[size] == '/' ? size : strcspn(symbol->function, ".");
	AUTO_FREE char *package = text_format(" %.*s ", (int)first_size, symbol->function);
	/* A module's folder has its version after "@". */
	return strstr(go_packages, package) || strstr(symbol->file, "/src/runtime/") ||
	       strstr(symbol->file, "/src/internal/bytealg/") || strstr(symbol->file, "@v");
}

static bool is_foreign_symbol(const struct symbol *symbol)
{
	const char *name = symbol->function;

	if (symbol->file)
		return holds_any(symbol->file, package_folders) || is_go_library(symbol);
	if (begins_with_any(name, library_names) || !strcmp(name, "Interpreter"))
		return true;
	/* C keeps names that begin with "_" for its library. A JIT's name holds the file's. */
	return (name[0] == '_' && name[1] != 'Z') || strstr(name, "@plt") ||
	       strstr(name, " node:") || holds_any(name, package_folders);
}

static bool is_own_by_default(const struct frame *frame, const struct symbol *symbol)
{
	if (frame->kind == FRAME_KERNEL || symbol->function[0] == '[')
		return false;
	if (frame->kind == FRAME_SCRIPT)
		return symbol->file && !begins_with_any(symbol->file, library_scripts) &&
		       !holds_any(symbol->file, package_folders);
	if (frame->kind == FRAME_NATIVE && frame->module && module_is_foreign(frame->module))
		return false;
	return !is_foreign_symbol(symbol);
}

static bool matches_place(const struct pattern *pattern, const struct frame *frame, size_t index)
{
	const char *file = frame_function(frame, index).file;

	if (!pattern->text || frame->kind == FRAME_MARKER)
		return false;
	return (frame->module && pattern_matches(pattern, frame->module->path)) ||
	       (frame->kind == FRAME_KERNEL && pattern_matches(pattern, MARKER_KERNEL)) ||
	       (file && pattern_matches(pattern, file));
}

bool own_code_hides(const struct own_code *own, const struct frame *frame, size_t index)
{
	return matches_place(&own->hidden, frame, index);
}

bool own_code_includes(const struct own_code *own, const struct frame *frame, size_t index)
{
	struct symbol symbol = frame_function(frame, index);

	if (frame->kind == FRAME_MARKER || own_code_hides(own, frame, index))
		return false;
	return matches_place(&own->added, frame, index) || is_own_by_default(frame, &symbol);
}
