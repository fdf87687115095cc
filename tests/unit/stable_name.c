#include "profile/stable_name.h"

#include "check.h"

static void check_stable_name(const char *name, const char *expected)
{
	SCOPED(buffer) text = { 0 };

	stable_name_add(&text, name);
	CHECK_TEXT(buffer_text(&text), expected);
}

TEST(stable_names_drop_what_builds_change)
{
	static const char *const pairs[][2] = {
		{ "parse.isra.0", "parse" },
		{ "parse.constprop.2.isra.0.cold", "parse" },
		{ "parse.llvm.1234567890123", "parse" },
		{ "Lexer::next(int) [clone .part.0] [clone .cold]", "Lexer::next(int)" },
		{ "app::parse::h0123456789abcdef", "app::parse" },
		{ "<app[1a2b3c4d5e6f7a8b]::Lexer>::next", "<app::Lexer>::next" },
		{ "App$$Lambda$14/0x0000000800c01234.run", "App$$Lambda.run" },
		{ "parse.part.0 (lexer.c:120)", "parse" },
		{ "JS:*parse /srv/app.js:12:3", "JS:*parse /srv/app.js" },
		{ "libz.so.1+0x5d80", "[libz.so.1]" },
		{ "[vdso]+0x9a0", "[vdso]" },
		{ "0x7f0000001000", "[unknown]" },
	};

	for (size_t i = 0; i < COUNT_OF(pairs); i++)
		check_stable_name(pairs[i][0], pairs[i][1]);
}

TEST(stable_names_keep_what_tells_functions_apart)
{
	static const char *const kept[] = {
		"runtime.clone", "main.part",	    "main.run.func1.2", "Foo<(E)0>::bar",
		"operator+",	 "Hash::hcafe",	    "sum(int[16])",	"memcpy@plt",
		"[kernel]",	 "cold.parse.warm", ".isra.0",
	};

	for (size_t i = 0; i < COUNT_OF(kept); i++)
		check_stable_name(kept[i], kept[i]);
}
