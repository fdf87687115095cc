/* Reads strings, dictionaries, and the attributes of instances. */
#pragma once

#include "runtimes/python/python.h"

/* The size of a PyObject, and what a build without the GIL adds to that. */
enum { PYTHON_HEAD_SIZE = 16, FREE_THREADED_GROWTH = 16 };

/* Where a member lies whose `offset` is that of a build with the GIL, as most in the layout are. */
static inline uint64_t python_member_address(const struct python *python, uint64_t object,
					     uint16_t offset)
{
	return object + offset + (python->layout.is_free_threaded ? FREE_THREADED_GROWTH : 0);
}

static inline uint64_t python_member(struct python *python, uint64_t object, uint16_t offset)
{
	return python_word(python, python_member_address(python, object, offset));
}

static inline uint64_t python_size(struct python *python, uint64_t sequence)
{
	return sequence ? python_member(python, sequence, python->layout.sequence_size) : 0;
}

static inline uint64_t python_tuple_item(struct python *python, uint64_t tuple, uint64_t index)
{
	return python_member(python, tuple + index * WORD, python->layout.tuple_items);
}

/* Appends a string as UTF-8. A long one is cut. */
bool python_append_string(struct python *python, uint64_t string, struct buffer *text);

/* Whether a string is the ASCII text `wanted`. */
bool python_is_string(struct python *python, uint64_t object, const char *wanted);

struct python_item {
	uint64_t hash; /* 0 in a dictionary that has only strings as keys */
	uint64_t key;
	uint64_t value;
};

/* What is left of the items of a dictionary, in the order of their insertion. */
struct python_items {
	struct python *python;
	uint64_t entry;
	uint64_t entry_size;
	uint64_t value; /* where the values lie apart from the keys, the next; or 0 */
	uint64_t left;
};

struct python_items python_dict_items(struct python *python, uint64_t dict);
bool python_next_item(struct python_items *items, struct python_item *item);

/* The value of a key that is an ASCII string, or 0. */
uint64_t python_dict_get(struct python *python, uint64_t dict, const char *key);

/* An attribute that an instance of a class written in Python holds itself, or 0. */
uint64_t python_attribute(struct python *python, uint64_t object, const char *name);

/* A global variable of a module that the interpreter has imported, or 0. */
uint64_t python_module_variable(struct python *python, uint64_t interpreter, const char *module,
				const char *name);
