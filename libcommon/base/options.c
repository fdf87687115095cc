#include "base/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

enum { HELP_COLUMN = 26, FIRST_LONG_CODE = UCHAR_MAX + 1 };

#define FOR_EACH_OPTION(group, spec, groups) \
	for (const struct option_group *(group) = (groups); (group)->specs; (group)++) \
		for (const struct option_spec *(spec) = (group)->specs; (spec)->name; (spec)++)

/* The tables in the form that getopt_long() takes. */
struct getopt_tables {
	struct option *items;
	size_t count;
	size_t capacity;
	struct buffer letters;
};

static void getopt_tables_init(struct getopt_tables *tables, const struct option_group *groups,
			       bool stop_at_operand)
{
	buffer_add_text(&tables->letters, stop_at_operand ? "+:" : ":");
	FOR_EACH_OPTION(group, spec, groups) {
		int code = spec->letter ? spec->letter : FIRST_LONG_CODE + (int)tables->count;

		*PUSH(tables) = (struct option){ spec->name, spec->argument != NULL, NULL, code };
		if (spec->letter)
			buffer_printf(&tables->letters, spec->argument ? "%c:" : "%c",
				      spec->letter);
	}
	*PUSH(tables) = (struct option){ 0 };
}

static void getopt_tables_deinit(struct getopt_tables *tables)
{
	free(tables->items);
	buffer_deinit(&tables->letters);
}

static void *field_of(const struct option_group *group, const struct option_spec *spec)
{
	return (char *)group->values + spec->offset;
}

static struct error *apply(const struct option_group *groups, int code, const char *text)
{
	int long_code = FIRST_LONG_CODE;

	FOR_EACH_OPTION(group, spec, groups) {
		if (code != long_code++ && code != spec->letter)
			continue;
		struct error *error = spec->parse(spec, text, field_of(group, spec));
		return spec->letter ?
			       error_wrap(error, "bad -%c (--%s)", spec->letter, spec->name) :
			       error_wrap(error, "bad --%s", spec->name);
	}
	return NULL;
}

static struct error *refuse(int code, const char *word)
{
	if (code == ':')
		return error_create("%s needs a value", word);
	if (optopt && !strncmp(word, "--", 2) && strchr(word, '='))
		return error_create("%.*s takes no value", (int)strcspn(word, "="), word);
	if (optopt)
		return error_create("unknown option -%c", optopt);
	return error_create("unknown option %s", word);
}

struct error *options_parse(const struct option_group *groups, int argc, char **argv,
			    bool stop_at_operand, int *first_operand)
{
	SCOPED(getopt_tables) tables = { 0 };

	getopt_tables_init(&tables, groups, stop_at_operand);
	FOR_EACH_OPTION(group, spec, groups) {
		if (spec->fallback)
			TRY(spec->parse(spec, spec->fallback, field_of(group, spec)));
	}
	optind = 0;
	for (;;) {
		int before = optind;
		int code =
			getopt_long(argc, argv, buffer_text(&tables.letters), tables.items, NULL);

		if (code == -1)
			break;
		/* Within a cluster of letters, getopt has not moved past the word yet. */
		if (code == '?' || code == ':')
			return refuse(code, optind > before ? argv[optind - 1] : "");
		TRY(apply(groups, code, optarg));
	}
	*first_operand = optind;
	return NULL;
}

void options_release(const struct option_group *group)
{
	for (const struct option_spec *spec = group->specs; spec->name; spec++) {
		if (spec->parse == option_list)
			text_list_deinit(field_of(group, spec));
		else if (spec->parse == option_pattern)
			pattern_deinit(field_of(group, spec));
	}
}

static void describe(const struct option_spec *spec, struct buffer *help)
{
	size_t start = help->size;

	if (spec->letter)
		buffer_printf(help, "  -%c, --%s", spec->letter, spec->name);
	else
		buffer_printf(help, "      --%s", spec->name);
	if (spec->argument)
		buffer_printf(help, " %s", spec->argument);

	int width = (int)(help->size - start);
	if (width + 2 > HELP_COLUMN) {
		buffer_add_byte(help, '\n');
		width = 0;
	}
	buffer_printf(help, "%*s%s", HELP_COLUMN - width, "", spec->help);
	if (spec->fallback)
		buffer_printf(help, " (default %s)", spec->fallback);
	buffer_add_byte(help, '\n');
}

void options_describe(const struct option_group *groups, struct buffer *help)
{
	FOR_EACH_OPTION(group, spec, groups)
		describe(spec, help);
}
