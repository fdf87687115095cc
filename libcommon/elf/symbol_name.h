/* From the names that linkers use to the ones that programmers write. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLT_SUFFIX "@plt"

/* One of the names of an address. */
struct alias {
	const char *name;
	uint8_t binding; /* STB_ */
	uint8_t type;	 /* STT_ */
	bool obsolete;	 /* it is not the default version; a name with a single @ says so itself */
};

/* Whether `alias` is to be shown rather than `other`. The order of the table plays no part. */
bool alias_is_better(const struct alias *alias, const struct alias *other);

/* The length of `name` without its version, and without suffixes such as .cold or .isra.0. */
size_t symbol_name_stem(const char *name);

/* The same for Go, whose names are full of dots and have only the suffix .abi0. */
size_t go_symbol_name_stem(const char *name);
