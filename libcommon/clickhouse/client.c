#include "clickhouse/client.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

enum { CONNECT_SECONDS = 10, SILENT_SECONDS = 600, MAX_MESSAGE_SIZE = 400 };

/*
 * These override the user's profile on the server. Without them, an insert could be acknowledged
 * while it waits in a queue, and part of an answer could arrive as if it were all of it.
 */
static const char *const request_settings[] = {
	"wait_end_of_query=1",	       "insert_distributed_sync=1",  "skip_unavailable_shards=0",
	"read_overflow_mode=throw",    "result_overflow_mode=throw", "group_by_overflow_mode=throw",
	"timeout_overflow_mode=throw", "sort_overflow_mode=throw",
};

static const char *const modern_settings[] = {
	"wait_for_async_insert=1",
	"do_not_merge_across_partitions_select_final=0",
};

struct clickhouse {
	const struct clickhouse_address *address;
	CURLU *url;
	CURL *curl;
	struct curl_slist *headers;
	struct buffer request;
	bool has_modern_settings;
	char failure[CURL_ERROR_SIZE];
};

static bool is_identifier(const char *name)
{
	size_t size = 0;

	while (isalnum((unsigned char)name[size]) || name[size] == '_')
		size++;
	return size > 0 && !name[size] && !isdigit((unsigned char)name[0]);
}

/* The caller frees the result. A part that the URL lacks is "". */
static char *copy_url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	char *copy = text_copy(curl_url_get(url, part, &text, 0) == CURLUE_OK ? text : "");

	curl_free(text);
	return copy;
}

static void add_settings(CURLU *url, const char *const *settings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (curl_url_set(url, CURLUPART_QUERY, settings[i], CURLU_APPENDQUERY))
			memory_exhausted();
}

static struct error *parse_url(CURLU *url, const char *text)
{
	bool parsed = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
	AUTO_FREE char *scheme = copy_url_part(url, CURLUPART_SCHEME);
	AUTO_FREE char *user = copy_url_part(url, CURLUPART_USER);
	AUTO_FREE char *password = copy_url_part(url, CURLUPART_PASSWORD);
	AUTO_FREE char *query = copy_url_part(url, CURLUPART_QUERY);

	if (!parsed || (strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0))
		return error_advise(error_create("bad --url: it is no HTTP or HTTPS URL"),
				    "Give one such as https://HOST:8443 or http://HOST:8123.");
	if (*user || *password || strstr(query, "password="))
		return error_advise(
			error_create("bad --url: other users could read the credentials in it"),
			"Put them in ~/.netrc, or in CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.");
	add_settings(url, request_settings, COUNT_OF(request_settings));
	return NULL;
}

static void set_credentials(CURL *curl)
{
	const char *user = getenv("CLICKHOUSE_USER");
	const char *password = getenv("CLICKHOUSE_PASSWORD");

	if (user || password) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, user ? user : "default");
		curl_easy_setopt(curl, CURLOPT_PASSWORD, password ? password : "");
	} else {
		curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
		curl_easy_setopt(curl, CURLOPT_NETRC_FILE, getenv("NETRC"));
	}
}

static size_t receive(char *bytes, size_t size, size_t count, void *answer)
{
	buffer_add(answer, bytes, size * count);
	return size * count;
}

static void set_options(struct clickhouse *client)
{
	CURL *curl = client->curl;

	/* An empty Expect saves the round trip that libcurl would make before a large body. */
	client->headers = curl_slist_append(NULL, "Expect:");
	client->headers =
		curl_slist_append(client->headers, "Content-Type: application/octet-stream");
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
	curl_easy_setopt(curl, CURLOPT_CURLU, client->url);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "profpipe/" PROFPIPE_VERSION);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->failure);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
	if (client->address->ca_file)
		curl_easy_setopt(curl, CURLOPT_CAINFO, client->address->ca_file);
	set_credentials(curl);
}

struct error *clickhouse_open(const struct clickhouse_address *address, struct clickhouse **result)
{
	if (!address->url)
		return error_advise(error_create("no server was named"), "Give one with --url.");
	if (!is_identifier(address->database))
		return error_advise(error_create("bad --database: '%s'", address->database),
				    "Use letters, digits and _, and begin with no digit.");

	AUTO(clickhouse) client = memory_allocate(1, sizeof(*client));
	client->address = address;
	client->curl = curl_easy_init();
	client->url = curl_url();
	if (!client->curl || !client->url)
		return error_create("cannot start libcurl");
	TRY(parse_url(client->url, address->url));
	set_options(client);
	*result = TAKE(client);
	return NULL;
}

void clickhouse_destroy(struct clickhouse *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->curl);
	curl_url_cleanup(client->url);
	curl_slist_free_all(client->headers);
	buffer_deinit(&client->request);
	free(client);
}

const char *clickhouse_database(const struct clickhouse *client)
{
	return client->address->database;
}

void clickhouse_use_modern_settings(struct clickhouse *client)
{
	if (!client->has_modern_settings)
		add_settings(client->url, modern_settings, COUNT_OF(modern_settings));
	client->has_modern_settings = true;
}

static struct error *transport_error(const struct clickhouse *client, CURLcode code)
{
	struct error *error =
		error_create("%s", client->failure[0] ? client->failure : curl_easy_strerror(code));

	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return error_advise(error,
				    "Name the server's certificate authority with --cacert.");
	error->code = CLICKHOUSE_UNAVAILABLE;
	return error;
}

/* The body is the server's exception, which a stack trace may follow, or a proxy's page. */
static struct error *status_error(long status, struct buffer *body)
{
	char *text = buffer_text(body);
	const char *trace = strstr(text, "Stack trace:");
	size_t size = strnlen(text, MAX_MESSAGE_SIZE);

	if (trace && (size_t)(trace - text) < size)
		size = (size_t)(trace - text);
	for (size_t i = 0; i < size; i++)
		text[i] = isspace((unsigned char)text[i]) ? ' ' : text[i];
	while (size > 0 && text[size - 1] == ' ')
		size--;

	struct error *error =
		error_create("HTTP %ld%s%.*s", status, size ? ": " : "", (int)size, text);
	if (status == 401 || status == 403)
		return error_advise(error, "Check the credentials in ~/.netrc, or in "
					   "CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.");
	if (status == 404)
		error->code = CLICKHOUSE_NOT_FOUND;
	else if (status == 400 || status == 413)
		error->code = CLICKHOUSE_REJECTED;
	else if (status == 408 || status == 429 || status >= 500)
		error->code = CLICKHOUSE_UNAVAILABLE;
	return error;
}

static struct error *send_request(struct clickhouse *client, struct buffer *answer)
{
	long status = 0;

	answer->size = 0;
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, client->request.bytes);
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE,
			 (curl_off_t)client->request.size);
	curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, answer);
	CURLcode code = curl_easy_perform(client->curl);
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	client->request.size = 0;

	/* A server that refuses a request may hang up before all is sent. Its status counts. */
	if (code != CURLE_OK && status < 400)
		return error_wrap(transport_error(client, code), "%s", client->address->url);
	if (status != 200)
		return error_wrap(status_error(status, answer), "%s", client->address->url);
	return NULL;
}

/* An answer where none is due comes from something else, which cannot have stored anything. */
static struct error *send_command(struct clickhouse *client)
{
	SCOPED(buffer) answer = { 0 };

	TRY(send_request(client, &answer));
	return answer.size ? error_wrap(status_error(200, &answer), "%s: unexpected answer",
					client->address->url) :
			     NULL;
}

struct error *clickhouse_execute(struct clickhouse *client, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&client->request, format, arguments);
	va_end(arguments);
	return send_command(client);
}

struct error *clickhouse_select(struct clickhouse *client, struct buffer *answer,
				const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&client->request, format, arguments);
	va_end(arguments);
	buffer_add_text(&client->request, " FORMAT RowBinary");
	return send_request(client, answer);
}

struct error *clickhouse_insert(struct clickhouse *client, const char *table, const char *columns,
				const struct buffer *rows)
{
	if (rows->size == 0)
		return NULL;
	buffer_printf(&client->request, "INSERT INTO %s.%s (%s) FORMAT RowBinary\n",
		      client->address->database, table, columns);
	buffer_add(&client->request, rows->bytes, rows->size);
	return send_command(client);
}

void sql_add_string(struct buffer *sql, const char *text)
{
	buffer_add_byte(sql, '\'');
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		if (isalnum(*next))
			buffer_add_byte(sql, *next);
		else
			buffer_printf(sql, "\\x%02x", *next);
	}
	buffer_add_byte(sql, '\'');
}
