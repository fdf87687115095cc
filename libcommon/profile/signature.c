/*
 * A bracket holds arguments only if it directly follows a name. That rule keeps the brackets that
 * are part of one: "(anonymous namespace)", "<T as Trait>::f", "main.(*T).f" and "<module>".
 */
#include "profile/signature.h"

struct stripper {
	struct buffer *text;
	const char *name;
	const char *next;
	unsigned parts;
	size_t depth;	      /* of the brackets that were kept and are still open */
	size_t name_start;    /* in `text`: after the last space before the first parameter list */
	bool after_name;      /* a bracket here would hold arguments */
	bool past_name;	      /* a parameter list has been met */
	bool has_return_type; /* as only the instance of a function template does */
};

/* The length of the first of `prefixes`, which ends with NULL, that `text` begins with; or 0. */
static size_t match_prefix(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (text_has_prefix(text, *prefixes))
			return strlen(*prefixes);
	return 0;
}

/* The length of an operator's name at `at` if it holds a bracket or a space, and otherwise 0. */
static size_t operator_length(const char *name, const char *at)
{
	static const char *const symbols[] = {
		"()", "[]", "<=>", "<<=", ">>=", "<<", ">>",
		"<=", ">=", "->*", "->",  "<",	 ">",  NULL,
	};
	size_t length = strlen("operator");

	if (*at != 'o' || strncmp(at, "operator", length) != 0 ||
	    (at > name && is_identifier_byte(at[-1])) || is_identifier_byte(at[length]))
		return 0;
	size_t symbol = match_prefix(at + length, symbols);
	if (!symbol)
		return length + strcspn(at + length, "<(");
	length += symbol;
	/* The demangler writes "operator< <int>". */
	return length + (at[length] == ' ' && at[length + 1] == '<');
}

static int bracket_step(const char *name, const char *at)
{
	if (*at == '>' && at > name && at[-1] == '-')
		return 0;
	return strchr("<([", *at) ? 1 : strchr(">)]", *at) ? -1 : 0;
}

/* What follows the bracket that closes the one at `at`, or NULL if none does. */
static const char *skip_brackets(const char *name, const char *at)
{
	size_t angles = 0, others = 0;

	while (*at) {
		size_t length = operator_length(name, at);
		int step = length ? 0 : bracket_step(name, at);

		/* Within parentheses an angle may be a comparison, as in "f<((1)>(2))>". */
		if (*at == '<' || *at == '>')
			angles += others ? 0 : (size_t)step;
		else
			others += (size_t)step;
		at += length ? length : 1;
		if (angles == 0 && others == 0)
			return at;
	}
	return NULL;
}

/* Whether what stands at the stripper's place is a list that is to be left out. */
static bool at_unwanted_list(const struct stripper *stripper)
{
	static const char *const tags[] = { "[abi:", "[go.shape.", NULL };
	static const char *const scopes[] = { "::<impl ", "::<init>", "::<clinit>", "::<lambda",
					      NULL };
	const char *next = stripper->next;
	unsigned parts = stripper->depth ? 0 : stripper->parts;

	if (!stripper->after_name)
		return false;
	if (*next == '<' || (!strncmp(next, "::<", 3) && !match_prefix(next, scopes)))
		return !(parts & SIGNATURE_TEMPLATE_ARGUMENTS);
	return *next == '(' ? !(parts & SIGNATURE_PARAMETERS) : match_prefix(next, tags) > 0;
}

static bool skip_list(struct stripper *stripper)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &", NULL };
	const char *list = stripper->next + strspn(stripper->next, ":");

	stripper->next = skip_brackets(stripper->name, list);
	if (!stripper->next)
		return false;
	for (size_t length; *list == '(' && (length = match_prefix(stripper->next, qualifiers));)
		stripper->next += length;
	return true;
}

static bool copy_token(struct stripper *stripper)
{
	const char *token = stripper->next;
	size_t length = operator_length(stripper->name, token);
	int step = length ? 0 : bracket_step(stripper->name, token);

	if (step < 0 && stripper->depth == 0)
		return false;
	stripper->depth += (size_t)step;
	stripper->after_name = length || is_identifier_byte(*token) || (step < 0 && *token == '>');
	stripper->next += length ? length : 1;
	if (*token == ' ' && token[1] == '>')
		return true;
	buffer_add(stripper->text, token, length ? length - (token[length - 1] == ' ') : 1);
	if (*token == ' ' && stripper->depth == 0 && !stripper->past_name)
		stripper->name_start = stripper->text->size;
	return true;
}

static bool strip(struct stripper *stripper)
{
	while (*stripper->next) {
		if (*stripper->next == '(' && stripper->after_name && stripper->depth == 0) {
			stripper->past_name = true;
			stripper->has_return_type |= stripper->next[-1] == '>';
		}
		if (!(at_unwanted_list(stripper) ? skip_list(stripper) : copy_token(stripper)))
			return false;
	}
	return stripper->depth == 0;
}

void signature_strip(struct buffer *text, const char *name, unsigned parts)
{
	size_t start = text->size;
	struct stripper stripper = { text, name, name, parts, .name_start = start };

	if (!strpbrk(name, "<([") || !strip(&stripper)) {
		text->size = start;
		buffer_add_text(text, name);
	} else if (stripper.has_return_type) {
		memmove(text->bytes + start, text->bytes + stripper.name_start,
			text->size - stripper.name_start);
		text->size -= stripper.name_start - start;
	}
}
