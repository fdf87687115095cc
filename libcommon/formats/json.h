/* Reads JSON in one pass, and keeps only what tables of members ask for. YAJL does the parsing. */
#pragma once

#include "base/source.h"

enum { JSON_MAX_DEPTH = 1000, JSON_MAX_TOKEN_SIZE = 16 << 20, JSON_MAX_KEPT_SIZE = 120 << 20 };

enum json_type { JSON_NUMBER = 1, JSON_TEXT, JSON_OBJECT, JSON_ARRAY, JSON_OTHER };

struct json_value {
	double number;	    /* finite */
	struct cursor text; /* valid during the call */
};

/*
 * What to do with one member of an object, or with each element of an array. A zeroed one ends a
 * table. A member that the table lacks is passed over, and so is one that is null.
 */
struct json_member {
	const char *key; /* NULL for an element */
	enum json_type type;
	bool is_loose; /* a value of another type is passed over, and is no error */
	/* Is given a number or text, or called at the end of an object or array. May be NULL. */
	struct error *(*take)(void *context, const struct json_value *value);
	const struct json_member *members; /* of an object or array */
	/* Without `take`: where the context has a double for a number, or a buffer for a text. */
	size_t offset;
};

/* One reading of the document. Each member of the root goes to the first that has it. */
struct json_schema {
	const struct json_member *members;  /* if the root is an object */
	const struct json_member *elements; /* if it is an array; or NULL */
	void *context;
	size_t (*kept_size)(const void *context); /* the memory that has been taken so far */
};

/* Whether the text begins as an object does, or as an array of objects. */
bool json_recognize(struct cursor text);

/* Reads all of the source. An error names the place. */
MUST_CHECK struct error *json_read(struct source *source, const struct json_schema *schemas,
				   size_t count);

/* Gives an error in a profile's content its remedy. */
static inline struct error *json_damage(struct error *error)
{
	return error_advise(error, "The profile is damaged. Save it again.");
}

/* Sets `result`, unless the number is negative, too large or not whole. */
static inline bool json_to_index(double number, uint32_t *result)
{
	if (!(number >= 0 && number <= UINT32_MAX))
		return false;
	*result = (uint32_t)number;
	return *result == number;
}
