#include "profile/stable_name.h"

#include <regex.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/dictionary.h"

/* Each match is removed. */
static const char incidental[] =
	"\\[[0-9a-f]{12,16}\\]"	       /* a Rust crate's hash */
	"|\\$[0-9]+/(0x)?[0-9a-f]{6,}" /* the number and address of a Java lambda */
	"|(\\.(isra|constprop|part|lto_priv|llvm|clone|specialized|__uniq|__part)\\.[0-9]+"
	"|\\.cold(\\.[0-9]+)?|\\.localalias"
	"| \\[clone [^]]+\\]"		 /* the same suffixes, demangled */
	"|::h[0-9a-f]{16}"		 /* a Rust function's hash */
	"| \\([^ ()]+:[0-9]+\\)|:[0-9]+" /* a place in the source */
	")+$";

struct stable_names {
	regex_t incidental;
	struct dictionary known; /* by the whole name */
	struct buffer text;
};

struct stable_names *stable_names_create(void)
{
	struct stable_names *names = memory_allocate(1, sizeof(*names));

	if (regcomp(&names->incidental, incidental, REG_EXTENDED) != 0)
		memory_exhausted();
	return names;
}

void stable_names_destroy(struct stable_names *names)
{
	if (!names)
		return;
	regfree(&names->incidental);
	dictionary_deinit(&names->known);
	buffer_deinit(&names->text);
	free(names);
}

static bool is_address(const char *text)
{
	return !strncmp(text, "0x", 2) && text[2] &&
	       !text[2 + strspn(text + 2, "0123456789abcdef")];
}

static void add_without_incidentals(struct stable_names *names, const char *name)
{
	const char *rest = name;
	regmatch_t match;

	while (regexec(&names->incidental, rest, 1, &match, 0) == 0) {
		buffer_add(&names->text, rest, (size_t)match.rm_so);
		rest += match.rm_eo;
	}
	buffer_add_text(&names->text, names->text.size || *rest ? rest : name);
}

static void add_stable_name(struct stable_names *names, const char *name)
{
	const char *plus = strrchr(name, '+');

	if (!*name || is_address(name))
		buffer_add_text(&names->text, "[unknown]");
	else if (plus && is_address(plus + 1))
		buffer_printf(&names->text, name[0] == '[' ? "%.*s" : "[%.*s]", (int)(plus - name),
			      name);
	else
		add_without_incidentals(names, name);
}

const char *stable_name(struct stable_names *names, const char *name)
{
	union dictionary_value *known = dictionary_at_text(&names->known, name);

	if (!known->constant) {
		names->text.size = 0;
		add_stable_name(names, name);
		known->constant = arena_copy_text(&names->known.arena, buffer_text(&names->text),
						  names->text.size);
	}
	return known->constant;
}
