/*
 * Debugging information entries. A zeroed one stands for no entry, and has no attributes and no
 * relatives. It is also what these functions give after damage: see dwarf_file.h.
 */
#pragma once

#include "symbols/unit.h"

/* It stays valid when its unit is closed. */
struct die {
	struct dwarf_unit *unit;
	uint64_t offset; /* in the unit */
	uint64_t tag;	 /* DW_TAG_ */
};

/* The entry that describes the unit itself. */
struct die die_root(struct dwarf_unit *unit);

/* An attribute that the entry lacks is VALUE_ABSENT, with the number 0. */
struct form_value die_value(struct die die, uint16_t attribute);

static inline bool die_has(struct die die, uint16_t attribute)
{
	return die_value(die, attribute).kind != VALUE_ABSENT;
}

/* As unit_read_string(). */
const char *die_text(struct die die, uint16_t attribute, struct arena *arena);

/* The entry that an attribute refers to. There is none if it is in a file that is missing. */
struct die die_follow(struct die die, uint16_t attribute);

/* The innermost namespace, class or function around the entry. */
struct die die_parent(struct die die);

/* Which entries below another one to visit. */
enum die_relatives {
	/*
	 * Those that have addresses. Below a unit they are all its functions; below a function or
	 * an inlined call, the calls inlined directly into it.
	 */
	INNER_CODE,
	CHILDREN,
	UNNAMED_CLASSES, /* among the children, or with only lexical blocks between */
};

/* Its fields are private. */
struct die_walk {
	struct die outer;
	enum die_relatives relatives;
	struct cursor rest;
	size_t depth;	     /* of the next entry below `outer` */
	size_t hidden_below; /* the depth of the entry whose children are being passed over */
};

struct die_walk die_walk_begin(struct die outer, enum die_relatives relatives);

/* Sets `die` to the next relative. Returns false after the last. */
bool die_walk_next(struct die_walk *walk, struct die *die);

/* A function's name and first line, which DWARF spreads over entries that refer to each other. */
struct declaration {
	const char *name; /* as linked where that is known, so perhaps mangled; or "" */
	bool is_linkage_name;
	uint32_t line;
	struct die first; /* the entry that the others refer to */
};

/* For a function or an inlined call. The name may be put in `arena`. */
struct declaration die_declaration(struct die die, struct arena *arena);
