#include "process/container.h"

#include <string.h>

#include "base/memory.h"

enum { ID_SIZE = 64, SHORT_ID_SIZE = 12 };

const char *container_of_cgroup(const char *path, struct catalog *catalog)
{
	static const char *const prefixes[] = { "/lxc.payload.", "/machine-", "/systemd-nspawn@" };
	const char *id = NULL;

	/* Where containers nest, the last is the innermost. */
	for (const char *rest = path; *rest; rest++) {
		size_t digits = strspn(rest, "0123456789abcdef");

		if (digits == ID_SIZE)
			id = rest;
		rest += digits ? digits - 1 : 0;
	}
	if (id)
		return catalog_text_from(catalog, id, SHORT_ID_SIZE);

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		const char *name = strstr(path, prefixes[i]);

		if (name) {
			name += strlen(prefixes[i]);
			return catalog_text_from(catalog, name, strcspn(name, i ? "./" : "/"));
		}
	}
	return NULL;
}
