/* Text files that are built into a program. */
#pragma once

/*
 * Defines `const char name[]` as the file at `path`, from the top of the tree, and a terminator.
 * The compiler does not list the file among the object's dependencies, so a rules.mk must.
 * The symbol is global because aarch64's linker cannot put a local one in the offset table.
 */
#define EMBED_TEXT(name, path) \
	__asm__(".pushsection .rodata\n.globl " #name "\n" #name ":\n.incbin \"" path \
		"\"\n.byte 0\n.popsection"); \
	extern const char name[] /* NOLINT(bugprone-macro-parentheses) */
