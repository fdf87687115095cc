#include "stream/secrets.h"

#include <ctype.h>

#define MASK "***"
#define SPACES " \t\n\r"
#define QUOTES "\"'"
#define KEY_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

/* No token of a service is shorter. */
enum { MIN_TOKEN_SIZE = 20 };

/* How far from its "@" the start of USER:PASSWORD is looked for. An IAM token fits. */
enum { MAX_LOGIN_SIZE = 4096 };

struct span {
	const char *start;
	size_t size;
};

/* A program whose option for a password has a name that does not say so. */
struct password_option {
	const char *program;
	const char *option;
	bool is_joined; /* the value follows with no space, and the option alone takes none */
	bool has_user;	/* the value is USER:PASSWORD */
};

static const struct password_option password_options[] = {
	{ "mysql", "-p", .is_joined = true },	 { "mariadb", "-p", .is_joined = true },
	{ "sshpass", "-p", .is_joined = false }, { "mongo", "-p", .is_joined = false },
	{ "redis-", "-a", .is_joined = false },	 { "valkey-", "-a", .is_joined = false },
	{ "ldap", "-w", .is_joined = false },	 { "curl", "-u", .has_user = true },
	{ "curl", "--user", .has_user = true },
};

struct scanner {
	struct buffer *text;
	const char *command;
	const char *copied;		       /* all before this is in `text` */
	bool runs[COUNT_OF(password_options)]; /* whether that option's program has been named */
};

static void mask(struct scanner *scanner, struct span secret)
{
	if (secret.size == 0 || secret.start < scanner->copied)
		return;
	buffer_add(scanner->text, scanner->copied, (size_t)(secret.start - scanner->copied));
	buffer_add_text(scanner->text, MASK);
	scanner->copied = secret.start + secret.size;
}

static bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && !strncmp(span.start, text, span.size);
}

/* `endings` ends with NULL. Case is ignored, and "_" and "." read as "-". */
static bool ends_with_any(struct span key, const char *const *endings)
{
	char tail[32];
	size_t size = MIN(key.size, sizeof(tail));

	for (size_t i = 0; i < size; i++) {
		char byte = key.start[key.size - size + i];

		tail[i] = (char)(strchr("_.", byte) ? '-' : tolower((unsigned char)byte));
	}
	for (; *endings; endings++)
		if (strlen(*endings) <= size &&
		    !memcmp(tail + size - strlen(*endings), *endings, strlen(*endings)))
			return true;
	return false;
}

/* Only the end of a name counts, so that --password-file and --max-tokens keep their values. */
static bool names_secret(struct span key)
{
	static const char *const secret[] = {
		"password",    "passwd",
		"pass",	       "passphrase",
		"-pwd",	       "-pw",
		"secret",      "token",
		"credential",  "credentials",
		"auth",	       "authorization",
		"cookie",      "signature",
		"apikey",      "api-key",
		"accesskey",   "access-key",
		"secretkey",   "secret-key",
		"private-key", "accountkey",
		"account-key", "auth-key",
		"master-key",  "encryption-key",
		"license-key", "key-base",
		NULL,
	};
	static const char *const harmless[] = {
		"bypass", "compass", "-no-password", "-no-auth", "-ask-pass", NULL,
	};
	bool is_variable = key.size > 4 && !strncmp(key.start + key.size - 4, "_KEY", 4);

	return is_variable || span_is(key, "pwd") || span_is(key, "Pwd") || span_is(key, "sig") ||
	       (ends_with_any(key, secret) && !ends_with_any(key, harmless));
}

/* The value at `start`: what its quotes hold, or else all up to one of `ends`, unescaped. */
static struct span value_at(const char *start, const char *ends)
{
	const char quote[] = { *start, '\0' };

	if (*start && strchr(QUOTES, *start))
		return (struct span){ start + 1, strcspn(start + 1, quote) };

	const char *end = start + strcspn(start, ends);
	while (*end && end > start && end[-1] == '\\')
		end += 1 + strcspn(end + 1, ends);
	return (struct span){ start, (size_t)(end - start) };
}

/* The value after the spaces at `at`. In "Authorization: Bearer abc" it is the last word. */
static struct span next_value(const char *at)
{
	struct span value = value_at(at + strspn(at, SPACES), SPACES);

	if (span_is(value, "Bearer") || span_is(value, "Basic") || span_is(value, "token"))
		return value_at(value.start + value.size + strspn(value.start + value.size, SPACES),
				SPACES);
	return value;
}

/* Tells a header, or OpenSSL's pass:SECRET, from a host and its port, as in auth:8080. */
static bool takes_value_after_colon(struct span key)
{
	const char *after = key.start + key.size;

	return after[0] == ':' && after[1] != ':' &&
	       (isupper((unsigned char)key.start[0]) || text_has_prefix(key.start, "x-") ||
		span_is(key, "authorization") || span_is(key, "pass"));
}

/* Masks what follows a key as in KEY=VALUE, "KEY": VALUE, KEY: VALUE or --KEY VALUE. */
static void mask_value(struct scanner *scanner, struct span key)
{
	const char *after = key.start + key.size;
	bool in_query = key.start > scanner->command && strchr("?&", key.start[-1]);
	bool is_quoted = *after && strchr(QUOTES, *after);

	if (*after == '=')
		mask(scanner, value_at(after + 1, in_query ? SPACES "&" : SPACES));
	else if (after[is_quoted] == ':' &&
		 (is_quoted || after[1] == ' ' || takes_value_after_colon(key)))
		mask(scanner, next_value(after + is_quoted + 1));
	else if (key.start[0] == '-' && *after == ' ' && after[1] != '-')
		mask(scanner, next_value(after));
}

/* A password may hold "/" and "@" unescaped, so all up to the last "@" is taken for it. */
static void mask_url(struct scanner *scanner, struct span scheme)
{
	const char *user = scheme.start + scheme.size + strlen("://");
	const char *next_url = user;

	while (*next_url && !strchr(SPACES, *next_url) && !text_has_prefix(next_url, "://"))
		next_url++;

	const char *at = memrchr(user, '@', (size_t)(next_url - user));
	const char *after_user = user + strcspn(user, ":/@" SPACES);
	if (!at)
		return;
	if (*after_user == '@' && text_has_prefix(scheme.start, "http")) {
		mask(scanner, (struct span){ user, (size_t)(after_user - user) });
	} else if (*after_user == ':' && after_user < at) {
		size_t digits = strspn(after_user + 1, "0123456789");
		bool is_port = digits > 0 && after_user[1 + digits] == '/';

		if (!is_port)
			mask(scanner,
			     (struct span){ after_user + 1, (size_t)(at - after_user - 1) });
	}
}

/* Go's MySQL driver has USER:PASSWORD@tcp(HOST), and Oracle's has thin:USER/PASSWORD@HOST. */
static void mask_login(struct scanner *scanner, const char *at)
{
	const char *start = at;

	while (start > scanner->copied && at - start < MAX_LOGIN_SIZE && !strchr(SPACES, start[-1]))
		start--;

	size_t size = (size_t)(at - start);
	const char *oracle = memmem(start, size, "jdbc:oracle:", strlen("jdbc:oracle:"));
	const char *separator = NULL;
	if (oracle)
		separator = memchr(oracle, '/', (size_t)(at - oracle));
	else if (text_has_prefix(at, "@tcp(") || text_has_prefix(at, "@unix("))
		separator = memchr(start, ':', size);
	if (separator)
		mask(scanner, (struct span){ separator + 1, (size_t)(at - separator - 1) });
}

static bool is_token(struct span word)
{
	static const char *const prefixes[] = { "ghp_",	 "gho_",  "ghs_", "github_pat_", "glpat-",
						"xoxb-", "xoxp-", "sk-",  "sk_live_",	 "eyJ" };

	for (size_t i = 0; word.size >= MIN_TOKEN_SIZE && i < COUNT_OF(prefixes); i++)
		if (text_has_prefix(word.start, prefixes[i]))
			return true;
	return false;
}

static void mask_option(struct scanner *scanner, const struct password_option *known,
			struct span word)
{
	const char *after = word.start + strlen(known->option);

	if (!text_has_prefix(word.start, known->option) || (*after == ' ' && known->is_joined))
		return;

	struct span value = value_at(after + (*after == ' '), SPACES);
	const char *colon = memchr(value.start, ':', value.size);
	if (!known->has_user)
		mask(scanner, value);
	else if (colon)
		mask(scanner,
		     (struct span){ colon + 1, (size_t)(value.start + value.size - colon - 1) });
}

/* A word is a run of the bytes that the name of an option or a variable may have. */
static void scan_word(struct scanner *scanner, struct span word)
{
	const char *after = word.start + word.size;

	if (text_has_prefix(after, "://"))
		mask_url(scanner, word);
	else if (is_token(word))
		mask(scanner, word);
	else if (names_secret(word))
		mask_value(scanner, word);
	for (size_t i = 0; i < COUNT_OF(password_options); i++) {
		if (scanner->runs[i])
			mask_option(scanner, &password_options[i], word);
		scanner->runs[i] |=
			*after == ' ' && text_has_prefix(word.start, password_options[i].program);
	}
}

void secrets_mask(struct buffer *text, const char *command)
{
	struct scanner scanner = { text, command, .copied = command };

	for (const char *next = command; *(next += strcspn(next, KEY_BYTES "@"));) {
		struct span word = { next, strspn(next, KEY_BYTES) };

		if (*next == '@')
			mask_login(&scanner, next++);
		else
			scan_word(&scanner, word);
		next = MAX(next + word.size, scanner.copied);
	}
	buffer_add_text(text, scanner.copied);
}

static bool ends_with_secret(struct buffer *command)
{
	enum { CONTEXT_SIZE = 1024 };
	SCOPED(buffer) text = { 0 };

	secrets_mask(&text,
		     buffer_text(command) + command->size - MIN(command->size, CONTEXT_SIZE));
	return text.size >= strlen(MASK) &&
	       !strcmp(buffer_text(&text) + text.size - strlen(MASK), MASK);
}

void secrets_add_argument(struct buffer *command, const char *argument)
{
	const char *rest = argument + strcspn(argument, SPACES);

	buffer_add_text(command, command->size ? " " : "");
	buffer_add(command, argument, (size_t)(rest - argument));
	for (bool is_secret = *rest && ends_with_secret(command); *rest; rest++) {
		if (is_secret && strchr(SPACES, *rest))
			buffer_add_text(command, "\\");
		buffer_add(command, rest, 1);
	}
}

void secret_masker_deinit(struct secret_masker *masker)
{
	catalog_deinit(&masker->catalog);
	buffer_deinit(&masker->command);
}

/* A mask may be longer than its secret, and a text has a limit. */
static const char *masked(struct secret_masker *masker, const char *command)
{
	if (!command || masker->segment_keeps)
		return command;
	masker->command.size = 0;
	secrets_mask(&masker->command, command);
	masker->command.size = MIN(masker->command.size, MAX_TEXT_SIZE);
	return buffer_text(&masker->command);
}

static const struct label_set *mark_as_kept(struct catalog *catalog, const struct label_set *set)
{
	struct label labels[MAX_LABELS + 1];
	size_t count = 0;

	for (; set && count < set->count; count++)
		labels[count] = set->labels[count];
	labels[count++] = (struct label){ ATTRIBUTE_SECRETS, SECRETS_KEPT };
	return catalog_labels(catalog, labels, count);
}

static void begin_segment(struct secret_masker *masker, const struct header *given)
{
	const char *mark = label_set_find(given->attributes, ATTRIBUTE_SECRETS);
	struct header *header = &masker->header;

	catalog_deinit(&masker->catalog);
	masker->segment_keeps = masker->keep || (mark && !strcmp(mark, SECRETS_KEPT));
	*header = *given;
	header->command = catalog_text(&masker->catalog, masked(masker, given->command));
	if (masker->keep)
		header->attributes = mark_as_kept(&masker->catalog, given->attributes);
}

void secret_masker_apply(struct secret_masker *masker, struct event *event)
{
	if (event->type == EVENT_BEGIN) {
		begin_segment(masker, event->header);
		event->header = &masker->header;
	} else if (event->type == EVENT_PROCESS) {
		event->process.command = masked(masker, event->process.command);
	}
}
