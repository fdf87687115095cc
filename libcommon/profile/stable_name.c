#include "profile/stable_name.h"

#include <regex.h>

#include "profile/function.h"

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

static bool is_address(const char *text)
{
	return !strncmp(text, "0x", 2) && text[2] &&
	       !text[2 + strspn(text + 2, "0123456789abcdef")];
}

static void add_without_incidentals(struct buffer *text, const char *name)
{
	static regex_t regex;
	static bool is_compiled;
	const char *rest = name;
	size_t start = text->size;
	regmatch_t match;

	if (!is_compiled && regcomp(&regex, incidental, REG_EXTENDED) != 0)
		memory_exhausted();
	is_compiled = true;
	while (regexec(&regex, rest, 1, &match, 0) == 0) {
		buffer_add(text, rest, (size_t)match.rm_so);
		rest += match.rm_eo;
	}
	buffer_add_text(text, text->size > start || *rest ? rest : name);
}

void stable_name_add(struct buffer *text, const char *name)
{
	const char *plus = strrchr(name, '+');

	if (!*name || is_address(name))
		buffer_add_text(text, UNKNOWN_NAME);
	else if (plus && is_address(plus + 1))
		buffer_printf(text, name[0] == '[' ? "%.*s" : "[%.*s]", (int)(plus - name), name);
	else
		add_without_incidentals(text, name);
}
