#include "profile/short_names.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/dictionary.h"
#include "profile/signature.h"

/* How many bytes a name may keep to tell it from those that would read alike. */
enum { MAX_DISTINCTION = 48 };

struct name_forms {
	const char *whole;
	const char *bare; /* without any of its lists */
	const char *shown;
};

struct short_names {
	struct arena *results;
	struct dictionary by_whole;
	LIST_OF(struct name_forms *) list;
	struct buffer text;
};

static void short_names_deinit(struct short_names *names)
{
	dictionary_deinit(&names->by_whole);
	free(names->list.items);
	buffer_deinit(&names->text);
}

static const struct name_forms *find_forms(const struct short_names *names, const char *whole)
{
	const union dictionary_value *known =
		dictionary_find(&names->by_whole, whole, strlen(whole));

	return known ? known->pointer : NULL;
}

static void add_name(struct short_names *names, const char *whole)
{
	struct name_forms *forms =
		dictionary_record(&names->by_whole, whole, strlen(whole), sizeof(*forms));

	if (forms->whole)
		return;
	signature_strip(&names->text, whole, 0);
	forms->whole = whole;
	forms->shown = forms->bare = arena_take_text(names->results, &names->text);
	*PUSH(&names->list) = forms;
}

/* Shows `parts` of each name in the group, and returns whether all are then short and distinct. */
static bool distinguish_by_parts(struct short_names *names, struct name_forms **group, size_t count,
				 unsigned parts)
{
	SCOPED(dictionary) seen = { 0 };

	for (size_t i = 0; i < count; i++) {
		signature_strip(&names->text, group[i]->whole, parts);
		group[i]->shown = arena_take_text(names->results, &names->text);
		if (strlen(group[i]->shown) > strlen(group[i]->bare) + MAX_DISTINCTION ||
		    dictionary_at_text(&seen, group[i]->shown)->number++ > 0)
			return false;
	}
	return true;
}

/* Appends the word of `name` that holds `offset`, or else the next one. */
static void add_word_at(struct buffer *text, const char *name, size_t offset)
{
	const char *word = name + offset;
	size_t length = 0;

	while (word > name && is_identifier_byte(word[-1]))
		word--;
	while (*word && !is_identifier_byte(*word))
		word++;
	while (is_identifier_byte(word[length]) &&
	       (length < MAX_DISTINCTION || word[length] & 0x80))
		length++;
	buffer_add(text, word, length);
}

/* Shows the word at which each name parts from the one most like it, as in "sort<..Point..>". */
static void distinguish_by_word(struct short_names *names, struct name_forms **group, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *whole = group[i]->whole;
		size_t before = i > 0 ? common_prefix_length(whole, group[i - 1]->whole) : 0;
		size_t after = i + 1 < count ? common_prefix_length(whole, group[i + 1]->whole) : 0;

		buffer_add_text(&names->text, group[i]->bare);
		if (strcmp(whole, group[i]->bare) != 0) {
			buffer_add_text(&names->text, "<..");
			add_word_at(&names->text, whole, before > after ? before : after);
			buffer_add_text(&names->text, "..>");
		}
		group[i]->shown = arena_take_text(names->results, &names->text);
	}
}

static void distinguish(struct short_names *names, struct name_forms **group, size_t count)
{
	if (!distinguish_by_parts(names, group, count, SIGNATURE_PARAMETERS) &&
	    !distinguish_by_parts(names, group, count, SIGNATURE_TEMPLATE_ARGUMENTS) &&
	    !distinguish_by_parts(names, group, count,
				  SIGNATURE_PARAMETERS | SIGNATURE_TEMPLATE_ARGUMENTS))
		distinguish_by_word(names, group, count);
}

/*
 * Appends "#2", "#3" and so on to a short form that another name has, as its short or whole form.
 */
static void number_repeats(struct short_names *names)
{
	SCOPED(dictionary) uses = { 0 };

	for (size_t i = 0; i < names->list.count; i++) {
		struct name_forms *forms = names->list.items[i];

		for (const struct name_forms *owner;
		     (owner = find_forms(names, forms->shown)) != forms;) {
			uint64_t number =
				++dictionary_at_text(&uses, forms->shown)->number + !!owner;

			if (number == 1)
				break;
			buffer_printf(&names->text, "%s#%" PRIu64, forms->shown, number);
			forms->shown = arena_take_text(names->results, &names->text);
		}
	}
}

static int compare_forms(const void *left, const void *right)
{
	const struct name_forms *first = *(const struct name_forms *const *)left;
	const struct name_forms *second = *(const struct name_forms *const *)right;

	return strcmp(first->bare, second->bare) ?: strcmp(first->whole, second->whole);
}

static void resolve(struct short_names *names)
{
	struct name_forms **items = names->list.items;
	size_t count = names->list.count;

	SORT(items, count, compare_forms);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !strcmp(items[end]->bare, items[first]->bare))
			end++;
		if (end - first > 1)
			distinguish(names, items + first, end - first);
	}
	number_repeats(names);
}

void shorten_names(const char **names, size_t count, struct arena *arena)
{
	SCOPED(short_names) all = { .results = arena };

	for (size_t i = 0; i < count; i++)
		add_name(&all, names[i]);
	resolve(&all);
	for (size_t i = 0; i < count; i++)
		names[i] = find_forms(&all, names[i])->shown;
}

void profile_shorten_names(struct profile *profile, struct profile *base)
{
	size_t own = profile->functions.count, count = own + (base ? base->functions.count : 0);
	AUTO_FREE struct function **functions = memory_allocate(count, sizeof(*functions));
	AUTO_FREE const char **names = memory_allocate(2 * count, sizeof(*names));

	for (size_t i = 0; i < count; i++) {
		functions[i] =
			i < own ? profile->functions.items[i] : base->functions.items[i - own];
		names[i] = functions[i]->name;
		names[count + i] = functions[i]->plain_name;
	}
	shorten_names(names, 2 * count, &profile->function_arena);
	for (size_t i = 0; i < count; i++) {
		functions[i]->shown_name = names[i];
		functions[i]->shown_plain_name = names[count + i];
	}
}
