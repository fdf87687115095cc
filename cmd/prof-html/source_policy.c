#include "source_policy.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SYSTEM_HEADERS "/usr/include/"

static const char *const system_roots[] = { SYSTEM_HEADERS, "/usr/lib",		  "/usr/share",
					    "/usr/src",	    "/usr/local/include", "/usr/local/lib",
					    "/usr/local/go" };

static const char source_extensions[] =
	" c h cc cpp cxx c++ C hh hpp hxx h++ H inc inl ipp tcc cu m mm s S asm y l rs go zig d nim"
	" swift f f90 f95 F F90 adb ads pas ml hs java kt scala groovy clj cs py pyx pxd pxi rb rake"
	" erb pl pm t xs js mjs cjs jsx ts mts cts tsx lua php jl ";

/* The caller frees the result, which is NULL if there is no such folder. */
static char *real_folder(const char *path)
{
	AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;

	return real ? text_format("%s%s", real, real[1] ? "/" : "") : NULL;
}

static void add_root(struct source_policy *policy, const char *path)
{
	char *root = real_folder(path);

	if (root)
		*PUSH(&policy->roots) = root;
}

static bool is_below(const char *path, const char *root)
{
	return text_has_prefix(path, root);
}

/* The home folder, and those above it, hold everything that the user has, and so are no project. */
static bool may_be_project(const char *folder)
{
	AUTO_FREE char *home = real_folder(getenv("HOME"));

	return folder && !is_below(home ?: "/", folder);
}

/* Allows the current folder, and the Git work tree that it lies in. */
static void add_project(struct source_policy *policy)
{
	AUTO_FREE char *folder = real_folder(".");

	if (may_be_project(folder))
		add_root(policy, folder);
	while (may_be_project(folder)) {
		AUTO_FREE char *mark = text_format("%s.git", folder);
		AUTO_FREE char *parent = text_format("%s..", folder);

		if (access(mark, F_OK) == 0) {
			add_root(policy, folder);
			return;
		}
		free(folder);
		folder = real_folder(parent);
	}
}

void source_policy_init(struct source_policy *policy, const struct text_list *folders)
{
	*policy = (struct source_policy){ 0 };
	for (size_t i = 0; i < folders->count; i++)
		add_root(policy, folders->items[i]);
	for (size_t i = 0; i < COUNT_OF(system_roots); i++)
		add_root(policy, system_roots[i]);
	add_project(policy);
}

void source_policy_deinit(struct source_policy *policy)
{
	for (size_t i = 0; i < policy->roots.count; i++)
		free(policy->roots.items[i]);
	free(policy->roots.items);
}

/* Scripts, and the headers of the C++ library, often have no extension. */
static bool looks_like_source(const char *path, const struct source_file *file)
{
	const char *dot = strrchr(text_basename(path), '.');
	size_t size = file->starts[file->line_count];
	AUTO_FREE char *extension = text_format(" %s ", dot ? dot + 1 : "");

	if (memchr(file->bytes, 0, size))
		return false;
	if (dot)
		return !strchr(dot, ' ') && strstr(source_extensions, extension);
	return is_below(path, SYSTEM_HEADERS) || (size >= 2 && !memcmp(file->bytes, "#!", 2));
}

struct error *source_policy_check(const struct source_policy *policy,
				  const struct source_file *file)
{
	AUTO_FREE char *path = realpath(file->path, NULL);

	if (!path)
		return error_system(errno, "cannot read %s", file->path);
	if (!looks_like_source(path, file))
		return error_create("it does not look like a source file");
	for (size_t i = 0; i < policy->roots.count; i++)
		if (is_below(path, policy->roots.items[i]) &&
		    !strstr(path + strlen(policy->roots.items[i]) - 1, "/."))
			return NULL;
	return error_create("it is hidden, or lies outside the project's folder");
}
