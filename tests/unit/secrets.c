#include "stream/secrets.h"

#include "check.h"

static const char *masked(struct buffer *text, const char *command)
{
	text->size = 0;
	secrets_mask(text, command);
	return buffer_text(text);
}

TEST(secrets_are_masked_and_masking_again_changes_nothing)
{
	static const char *const pairs[][2] = {
		{ "app --password=hunter2 in.txt", "app --password=*** in.txt" },
		{ "app --db-password hunter2 -v", "app --db-password *** -v" },
		{ "app --api_key=a&b;c --authToken=d", "app --api_key=*** --authToken=***" },
		{ "env PGPASSWORD=a STRIPE_KEY=b psql", "env PGPASSWORD=*** STRIPE_KEY=*** psql" },
		{ "java -Dspring.datasource.password=a X",
		  "java -Dspring.datasource.password=*** X" },
		{ "sh -c app --secret='a b' c", "sh -c app --secret='***' c" },
		{ "redis-server --requirepass a", "redis-server --requirepass ***" },
		{ "app postgres://bob:p@ss/1@db:5432/x", "app postgres://bob:***@db:5432/x" },
		{ "app --urls=redis://:a@h,amqp://u:b@h",
		  "app --urls=redis://:***@h,amqp://u:***@h" },
		{ "git clone https://abc@host/x", "git clone https://***@host/x" },
		{ "get https://h/?a=1&access_token=b&c=2",
		  "get https://h/?a=1&access_token=***&c=2" },
		{ "curl -H Authorization: Bearer a h", "curl -H Authorization: Bearer *** h" },
		{ "curl -H X-Api-Key:a -H authorization:Bearer b h",
		  "curl -H X-Api-Key:*** -H authorization:Bearer *** h" },
		{ "openssl rsa -passin pass:a -noout", "openssl rsa -passin pass:*** -noout" },
		{ "app --dsn=bob:p@s:s!@tcp(h:3306)/x", "app --dsn=bob:***@tcp(h:3306)/x" },
		{ "app mysql://bob:a@tcp(h)/x", "app mysql://bob:***@tcp(h)/x" },
		{ "app jdbc:oracle:thin:bob/a@//h:1521/x",
		  "app jdbc:oracle:thin:bob/***@//h:1521/x" },
		{ "post {\"password\": \"a b\",\"n\":1}", "post {\"password\": \"***\",\"n\":1}" },
		{ "/usr/bin/mysql -uroot -pa db", "/usr/bin/mysql -uroot -p*** db" },
		{ "curl -u bob:a h", "curl -u bob:*** h" },
		{ "redis-cli -a b ping", "redis-cli -a *** ping" },
		{ "gh ghp_0123456789abcdefghij", "gh ***" },
	};
	SCOPED(buffer) text = { 0 };

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		CHECK_TEXT(masked(&text, pairs[i][0]), pairs[i][1]);
		CHECK_TEXT(masked(&text, pairs[i][1]), pairs[i][1]);
	}
}

TEST(what_only_resembles_a_secret_is_kept)
{
	static const char *const kept[] = {
		"app --password-file=/run/pw --max-tokens 5 --tokenizer=bpe",
		"psql --no-password shop",
		"app --password --verbose",
		"app --password=",
		"sort --key=2 --bypass cache",
		"env PWD=/srv make -p all",
		"mysql -p shop",
		"git fetch ssh://git@host/x https://host:8080/a@b",
		"grep token auth.c",
		"docker run app:1@sha256:0123",
		"app --upstream auth:8080 http://auth:80/ Auth::run",
		"app bob@tcp(h:3306)/x jdbc:oracle:thin:@//h:1521/x",
		"app --token",
		"",
	};
	SCOPED(buffer) text = { 0 };

	for (size_t i = 0; i < COUNT_OF(kept); i++)
		CHECK_TEXT(masked(&text, kept[i]), kept[i]);
}
