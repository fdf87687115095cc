/* What an address stands for in the source. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_PLACES = 1024 };

enum naming {
	NAMES_DISTINCT,	    /* see source_name.h */
	NAMES_OF_ADDR2LINE, /* as DWARF has them */
};

/* A place in one function. Texts are NULL and numbers 0 where unknown. */
struct source_place {
	const char *function;	  /* demangled */
	const char *linkage_name; /* mangled, if that differs */
	const char *file;
	uint32_t line;
	uint32_t start_line;	/* where the function is declared */
	uint32_t discriminator; /* tells apart the blocks of one line */
};

struct place_list {
	struct source_place *items;
	size_t count;
	size_t capacity;
};

struct source_location {
	const struct source_place *places; /* innermost first: each was inlined into the next */
	size_t count;			   /* 0 if nothing is known */
	uint64_t function_start;	   /* 0 if unknown */
};
