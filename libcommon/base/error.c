#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

static const char *usual_remedy(int code)
{
	switch (code) {
	case ENOSPC:
	case EDQUOT:
		return "Free some space, or write to another file system with -o.";
	case EFBIG:
		return "Raise the file size limit (ulimit -f).";
	case ENOENT:
	case ENOTDIR:
		return "Check the path.";
	case EISDIR:
		return "Name a file, not a folder.";
	case EACCES:
		return "Check the permissions of the file and its folder.";
	case EMFILE:
		return "Raise the descriptor limit (ulimit -n).";
	default:
		return NULL;
	}
}

struct error *error_create(const char *format, ...)
{
	struct error *error = memory_allocate(1, sizeof(*error));

	error->message = FORMATTED(format);
	return error;
}

struct error *error_system(int code, const char *format, ...)
{
	AUTO_FREE char *what = FORMATTED(format);
	struct error *error = error_create("%s: %s", what, strerror(code));
	const char *remedy = usual_remedy(code);

	error->code = code;
	error->remedy = remedy ? text_copy(remedy) : NULL;
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	AUTO_FREE char *context = FORMATTED(format);
	AUTO_FREE char *cause = error->message;
	error->message = text_format("%s: %s", context, cause);
	return error;
}

struct error *error_advise(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	char *remedy = FORMATTED(format);
	free(error->remedy);
	error->remedy = remedy;
	return error;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_destroy(second);
	return first;
}

void error_destroy(struct error *error)
{
	if (!error)
		return;
	free(error->message);
	free(error->remedy);
	free(error);
}
