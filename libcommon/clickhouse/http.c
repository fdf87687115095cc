#include "clickhouse/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>

enum { CONNECT_SECONDS = 10, SILENT_SECONDS = 600, MAX_MESSAGE_SIZE = 400 };

struct http_client {
	CURLU *url;
	char *own_query; /* of the URL as it was given */
	CURL *curl;
	struct curl_slist *headers;
	char failure[CURL_ERROR_SIZE];
};

/* The caller frees the result. A part that the URL lacks is "". */
static char *copy_url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	char *copy = text_copy(curl_url_get(url, part, &text, 0) == CURLUE_OK ? text : "");

	curl_free(text);
	return copy;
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

static void set_options(struct http_client *client, const char *ca_file)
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
	if (ca_file)
		curl_easy_setopt(curl, CURLOPT_CAINFO, ca_file);
	set_credentials(curl);
}

struct error *http_client_open(const char *url, const char *ca_file, struct http_client **result)
{
	AUTO(http_client) client = memory_allocate(1, sizeof(*client));

	client->curl = curl_easy_init();
	client->url = curl_url();
	if (!client->curl || !client->url)
		return error_create("cannot start libcurl");
	TRY(parse_url(client->url, url));
	client->own_query = copy_url_part(client->url, CURLUPART_QUERY);
	set_options(client, ca_file);
	*result = TAKE(client);
	return NULL;
}

void http_client_destroy(struct http_client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->curl);
	curl_url_cleanup(client->url);
	curl_slist_free_all(client->headers);
	free(client->own_query);
	free(client);
}

static struct error *transport_error(const struct http_client *client, CURLcode code)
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
struct error *http_quote_answer(long status, struct buffer *body)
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
	return error_create("HTTP %ld%s%.*s", status, size ? ": " : "", (int)size, text);
}

static struct error *status_error(long status, struct buffer *body)
{
	struct error *error = http_quote_answer(status, body);

	if (status == 401 || status == 403)
		return error_advise(error, "Check the credentials in ~/.netrc, or in "
					   "CLICKHOUSE_USER and CLICKHOUSE_PASSWORD.");
	if (status == 404)
		error->code = CLICKHOUSE_NOT_FOUND;
	else if (status == 400)
		error->code = CLICKHOUSE_REJECTED;
	else if (status == 413)
		error->code = CLICKHOUSE_TOO_LARGE;
	else if (status == 408 || status == 429 || status >= 500)
		error->code = CLICKHOUSE_UNAVAILABLE;
	return error;
}

static enum clickhouse_exception find_exception(struct buffer *body)
{
	const char *code = strstr(buffer_text(body), "Code: ");

	return code ? (enum clickhouse_exception)strtol(code + strlen("Code: "), NULL, 10) :
		      EXCEPTION_NONE;
}

struct error *http_post(struct http_client *client, const char *parameters,
			const struct buffer *body, struct http_answer *answer)
{
	AUTO_FREE char *query =
		text_format("%s%s%s", client->own_query, *client->own_query ? "&" : "", parameters);
	long status = 0;

	if (curl_url_set(client->url, CURLUPART_QUERY, query, 0))
		memory_exhausted();
	answer->body->size = 0;
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, body->bytes);
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body->size);
	curl_easy_setopt(client->curl, CURLOPT_WRITEDATA, answer->body);
	CURLcode code = curl_easy_perform(client->curl);
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	answer->is_hang_up =
		code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING;
	answer->exception = status >= 400 ? find_exception(answer->body) : EXCEPTION_NONE;

	/* A server that refuses a request may hang up before all is sent. Its status counts. */
	if (code != CURLE_OK && status < 400)
		return transport_error(client, code);
	return status == 200 ? NULL : status_error(status, answer->body);
}
