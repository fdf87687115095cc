#include "elf/symbol_name.h"

#include <elf.h>
#include <string.h>

#include "base/memory.h"

/* Whether the dot at `text` begins a suffix that compilers add to their copies of functions. */
static bool starts_with_copy_suffix(const char *text)
{
	static const char *const words[] = {
		"cold",	      "part",	 "isra",    "constprop", "lto_priv",
		"localalias", "clone",	 "llvm",    "__uniq",	 "specialized",
		"__part",     "argelim", "argprom", "cfi",	 "warm",
	};
	size_t length = strcspn(text + 1, ".@");

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strlen(words[i]) == length && memcmp(text + 1, words[i], length) == 0)
			return true;
	return false;
}

/* gcc numbers its nested functions, and LLVM the local functions of one name that LTO has met. */
static bool starts_with_number(const char *text)
{
	size_t digits = strspn(text + 1, "0123456789");

	return digits && strchr(".@", text[1 + digits]);
}

size_t symbol_name_stem(const char *name)
{
	size_t length = strcspn(name, ".@");

	/* A later number tells functions apart, as in main._omp_fn.1. */
	if (length && name[length] == '.' && starts_with_number(name + length))
		return length;
	for (length = 0; name[length];) {
		length += 1 + strcspn(name + length + 1, ".@");
		/* Two dots are the :: of Rust's legacy mangling. */
		if (name[length] != '.' ||
		    (name[length - 1] != '.' && starts_with_copy_suffix(name + length)))
			break;
	}
	return length;
}

size_t go_symbol_name_stem(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix && strcmp(suffix, ".abi0") == 0 ? (size_t)(suffix - name) : strlen(name);
}

/* Lower is better. Each test matters more than all those after it. */
static uint64_t alias_rank(const struct alias *alias)
{
	const char *version = strchr(alias->name, '@');
	size_t underscores = strspn(alias->name, "_");
	uint64_t score = alias->type == STT_NOTYPE;

	/* An indirect function shares its address with its resolver, and is what callers name. */
	score = score << 1 | (alias->type != STT_GNU_IFUNC);
	score = score << 1 | (alias->binding == STB_LOCAL);
	score = score << 2 | (underscores < 3 ? underscores : 3);
	score = score << 1 | (alias->obsolete || (version && version[1] != '@'));
	score = score << 1 | (alias->binding == STB_WEAK);
	return score << 32 | (uint32_t)symbol_name_stem(alias->name);
}

bool alias_is_better(const struct alias *alias, const struct alias *other)
{
	uint64_t own = alias_rank(alias);
	uint64_t others = alias_rank(other);

	return own != others ? own < others : strcmp(alias->name, other->name) < 0;
}
