#include "clickhouse/client.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/clock.h"

enum {
	FIRST_REQUEST_LIMIT = 1000000, /* nginx takes a little more by default */
	LEAST_LIMIT_AFTER_HANG_UP = 32000,
	QUORUM_TIMEOUT_MS = 10000,

	/* A block in ClickHouse's own compression, which servers of every age take. */
	BLOCK_CHECKSUM_SIZE = 16,
	BLOCK_HEADER_SIZE = 9,
	BLOCK_METHOD_ZSTD = 0x90,
	ZSTD_LEVEL = 1,
	/* Rows repeat the ids of stacks in earlier rows, beyond the reach of that level. */
	ZSTD_WINDOW_LOG = 22,
	ZSTD_HASH_LOG = 17,
};

struct clickhouse {
	const struct clickhouse_address *address;
	struct http_client *http;
	unsigned uses; /* FOR_CLUSTER and FOR_FRESH_REPLICAS */
	unsigned replicas;
	struct setting_omissions omitted;
	size_t request_limit;
	enum clickhouse_exception exception;
	ZSTD_CCtx *compressor;
	struct buffer request;
	struct buffer block;
};

static bool is_identifier(const char *name)
{
	size_t size = 0;

	while (isalnum((unsigned char)name[size]) || name[size] == '_')
		size++;
	return size > 0 && !name[size] && !isdigit((unsigned char)name[0]);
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
	client->request_limit = FIRST_REQUEST_LIMIT;
	TRY(http_client_open(address->url, address->ca_file, &client->http));
	*result = TAKE(client);
	return NULL;
}

void clickhouse_destroy(struct clickhouse *client)
{
	if (!client)
		return;
	http_client_destroy(client->http);
	ZSTD_freeCCtx(client->compressor);
	buffer_deinit(&client->request);
	buffer_deinit(&client->block);
	free(client);
}

const char *clickhouse_database(const struct clickhouse *client)
{
	return client->address->database;
}

void clickhouse_set_use(struct clickhouse *client, enum setting_use use, bool is_on)
{
	client->uses = is_on ? client->uses | use : client->uses & ~(unsigned)use;
}

void clickhouse_set_replicas(struct clickhouse *client, unsigned replicas)
{
	client->replicas = replicas;
}

bool clickhouse_is_forbidden(const struct clickhouse *client, const char *setting)
{
	return client->omitted.forbidden & setting_bit(setting);
}

enum clickhouse_exception clickhouse_last_exception(const struct clickhouse *client)
{
	return client->exception;
}

/* Saves an old server from refusing, and logging, one unknown setting after the other. */
static void omit_unknown_settings(struct clickhouse *client)
{
	SCOPED(buffer) query = { 0 };
	SCOPED(buffer) body = { 0 };
	SCOPED(catalog) texts = { 0 };
	uint64_t known = 0;

	buffer_add_text(&query, "SELECT groupArray(name) FROM system.settings FORMAT RowBinary");
	AUTO(error) error = http_post(client->http, "wait_end_of_query=1", &query,
				      &(struct http_answer){ .body = &body });
	struct cursor row = cursor_over(body.bytes, error ? 0 : body.size);

	for (size_t count = row_binary_length(&row, SIZE_MAX); count > 0; count--) {
		const char *name = row_binary_text(&row, &texts);

		known |= name ? setting_bit(name) : 0;
	}
	if (known && !row.failed)
		client->omitted.unknown |= ~known;
}

static struct error *explain_forbidden(struct error *error, const struct setting *setting,
				       unsigned uses)
{
	error->code = 0; /* another try would not help */
	if (!(uses & FOR_SELECT))
		return error_advise(error, "Use an account that may write, and change %s.",
				    setting->name);
	return error_advise(
		error,
		"An exact answer needs %s = %s. Put that in the user's profile, or readonly = 2.",
		setting->name, setting->value);
}

/* Whether the request failed for a setting that it can do without, and from now on does. */
static bool omit_refused_setting(struct clickhouse *client, unsigned uses, struct error **error)
{
	bool is_unknown = client->exception == EXCEPTION_UNKNOWN_SETTING;
	bool is_forbidden = client->exception == EXCEPTION_READONLY ||
			    client->exception == EXCEPTION_SETTING_CONSTRAINT_VIOLATION;
	const struct setting *setting =
		is_unknown || is_forbidden ?
			settings_find_named((*error)->message, uses, client->omitted) :
			NULL;

	if (!setting)
		return false;
	/* An old server tells a read-only user that even an unknown setting is forbidden. */
	if (!client->omitted.unknown)
		omit_unknown_settings(client);

	uint64_t bit = setting_bit(setting->name);
	if (is_unknown || (client->omitted.unknown & bit)) {
		client->omitted.unknown |= bit;
	} else if (setting->is_optional) {
		client->omitted.forbidden |= bit;
	} else {
		*error = explain_forbidden(*error, setting, uses);
		return false;
	}
	error_destroy(TAKE(*error));
	return true;
}

static struct error *post(struct clickhouse *client, unsigned uses, const char *parameters,
			  const struct buffer *body, struct buffer *answer_body)
{
	SCOPED(buffer) query = { 0 };
	struct http_answer answer = { .body = answer_body };
	struct error *error;

	uses |= client->uses;
	do {
		query.size = 0;
		buffer_printf(&query, "wait_end_of_query=1%s", parameters);
		settings_add_parameters(&query, uses, client->omitted);
		error = http_post(client->http, buffer_text(&query), body, &answer);
		client->exception = answer.exception;
	} while (error && omit_refused_setting(client, uses, &error));
	if (!error)
		return NULL;

	/* A proxy that hangs up on a large request may be gone before its 413 is read. */
	if (error->code == CLICKHOUSE_TOO_LARGE ||
	    (answer.is_hang_up && body->size / 2 >= LEAST_LIMIT_AFTER_HANG_UP))
		client->request_limit = MIN(client->request_limit, body->size / 2);
	/* A server that has been away may come back as a newer one. */
	if (error->code == CLICKHOUSE_UNAVAILABLE && !answer.exception)
		client->omitted = (struct setting_omissions){ 0 };
	return error_wrap(error, "%s", client->address->url);
}

/* An answer where none is due comes from something else, which cannot have stored anything. */
static struct error *post_command(struct clickhouse *client, unsigned uses, const char *parameters,
				  const struct buffer *body)
{
	SCOPED(buffer) answer = { 0 };

	TRY(post(client, uses, parameters, body, &answer));
	return answer.size ? error_wrap(http_quote_answer(200, &answer), "%s: unexpected answer",
					client->address->url) :
			     NULL;
}

static bool lacked_quorum(const struct clickhouse *client)
{
	return client->exception == EXCEPTION_TOO_FEW_LIVE_REPLICAS ||
	       client->exception == EXCEPTION_UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE ||
	       client->exception == EXCEPTION_UNKNOWN_STATUS_OF_INSERT;
}

/*
 * Asks for every replica, and for one less each time that so many cannot be had. So a pull may ask
 * any replica that was up, and a push goes on while one is.
 */
static struct error *post_to_replicas(struct clickhouse *client, unsigned uses,
				      const char *parameters, const struct buffer *body)
{
	for (unsigned quorum = client->replicas; quorum > 1; quorum--) {
		AUTO_FREE char *all = text_format("%s&insert_quorum=%u&insert_quorum_timeout=%d",
						  parameters, quorum, QUORUM_TIMEOUT_MS);
		struct error *error = post_command(client, uses, all, body);

		if (!error || !lacked_quorum(client))
			return error;
		error_destroy(error);
	}
	return post_command(client, uses, parameters, body);
}

struct error *clickhouse_execute(struct clickhouse *client, const char *format, ...)
{
	AUTO_FREE char *statement = FORMATTED(format);

	client->request.size = 0;
	buffer_add_text(&client->request, statement);
	return post_to_replicas(client, FOR_COMMAND, "", &client->request);
}

struct error *clickhouse_select(struct clickhouse *client, struct buffer *answer,
				const char *format, ...)
{
	AUTO_FREE char *query = FORMATTED(format);

	client->request.size = 0;
	/* No cache has an answer to a query that has never been asked. */
	if (clickhouse_is_forbidden(client, SETTING_QUERY_CACHE))
		buffer_printf(&client->request, "WITH %" PRId64 " AS asked_at ",
			      clock_read(CLOCK_REALTIME));
	buffer_printf(&client->request, "%s FORMAT RowBinary", query);
	return post(client, FOR_SELECT, "", &client->request, answer);
}

struct error *clickhouse_select_number(struct clickhouse *client, uint64_t *number,
				       const char *format, ...)
{
	AUTO_FREE char *query = FORMATTED(format);
	SCOPED(buffer) answer = { 0 };

	TRY(clickhouse_select(client, &answer, "%s", query));

	struct cursor row = cursor_over(answer.bytes, answer.size);
	*number = answer.size ? cursor_u64(&row) : 0;
	return row_binary_check(&row);
}

static ZSTD_CCtx *create_compressor(void)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();

	if (!compressor)
		memory_exhausted();
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, ZSTD_WINDOW_LOG);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, ZSTD_HASH_LOG);
	ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
	return compressor;
}

/* The server reads all of a block or nothing, so a request that is cut stores no row. */
static void compress_request(struct clickhouse *client)
{
	const struct buffer *request = &client->request;
	struct buffer *block = &client->block;
	size_t room = ZSTD_compressBound(request->size);
	size_t lead = BLOCK_CHECKSUM_SIZE + BLOCK_HEADER_SIZE;

	if (!client->compressor)
		client->compressor = create_compressor();
	block->size = 0;
	size_t size = ZSTD_compress2(client->compressor, buffer_room(block, lead + room) + lead,
				     room, request->bytes, request->size);
	if (ZSTD_isError(size))
		memory_exhausted();
	buffer_add(block, (const uint8_t[BLOCK_CHECKSUM_SIZE]){ 0 }, BLOCK_CHECKSUM_SIZE);
	buffer_add_byte(block, BLOCK_METHOD_ZSTD);
	buffer_add_fixed(block, BLOCK_HEADER_SIZE + size, 4);
	buffer_add_fixed(block, request->size, 4);
	block->size += size;
}

/* Sends `count` rows from number `first` on in one request. */
static struct error *insert_range(struct clickhouse *client, const struct row_list *rows,
				  size_t first, size_t count)
{
	size_t start = first ? rows->ends.items[first - 1] : 0;

	client->request.size = 0;
	buffer_printf(&client->request, "INSERT INTO %s.%s FORMAT RowBinary\n",
		      client->address->database, rows->target);
	buffer_add(&client->request, rows->bytes.bytes + start,
		   rows->ends.items[first + count - 1] - start);
	compress_request(client);
	if (count > 1 && client->block.size > client->request_limit)
		return error_system(CLICKHOUSE_TOO_LARGE, "cannot insert");
	return post_to_replicas(client, FOR_INSERT, "&decompress=1", &client->block);
}

struct error *clickhouse_insert_at_once(struct clickhouse *client, const struct row_list *rows)
{
	return rows->ends.count ? insert_range(client, rows, 0, rows->ends.count) : NULL;
}

struct error *clickhouse_insert(struct clickhouse *client, const struct row_list *rows)
{
	size_t count = rows->ends.count;

	for (size_t first = 0; first < rows->ends.count;) {
		count = MIN(count, rows->ends.count - first);
		struct error *error = insert_range(client, rows, first, count);

		if (!error) {
			first += count;
			if (client->block.size < client->request_limit / 2)
				count *= 2;
		} else if (error->code != CLICKHOUSE_TOO_LARGE) {
			return error;
		} else if (count == 1) {
			return error_advise(error, "Let the proxy take requests of %zu bytes.",
					    client->block.size);
		} else {
			error_destroy(error);
			count = (count + 1) / 2;
		}
	}
	return NULL;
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

char *sql_string(const char *text)
{
	struct buffer sql = { 0 };

	sql_add_string(&sql, text);
	return buffer_take_text(&sql);
}
