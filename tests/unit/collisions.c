/* Tables that are keyed by a hash must tell apart things whose hashes are equal. */
#include "base/dictionary.h"
#include "base/hash.h"
#include "stream/catalog.h"
#include "unit/check.h"

static bool is_same_text(const void *stored, const void *wanted)
{
	return !strcmp(stored, wanted);
}

TEST(things_with_one_hash_are_all_found)
{
	static const char *const words[] = { "one", "two", "three" };
	SCOPED(table) table = { 0 };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		uint64_t hash = 7;

		CHECK(!table_find(&table, &hash, is_same_text, words[i]));
		table_put(&table, hash, words[i]);
	}
	for (size_t i = 0; i < COUNT_OF(words); i++)
		CHECK(table_find(&table, &(uint64_t){ 7 }, is_same_text, words[i]) == words[i]);
}

/* A second word of this value makes hash_bytes() forget the first. */
TEST(keys_that_collide_under_the_plain_hash_stay_apart)
{
	const uint64_t first[] = { 1, 0x9e3779b97f4a7c15 };
	const uint64_t second[] = { 2, 0x9e3779b97f4a7c15 };
	SCOPED(dictionary) dictionary = { 0 };

	CHECK_EQUAL(hash_bytes(0, first, sizeof(first)), hash_bytes(0, second, sizeof(second)));
	CHECK(hash_keyed(0, first, sizeof(first)) != hash_keyed(0, second, sizeof(second)));
	dictionary_at(&dictionary, first, sizeof(first))->number = 5;
	CHECK(!dictionary_find(&dictionary, second, sizeof(second)));
	CHECK_EQUAL(DICTIONARY_AT(&dictionary, first[0], first[1])->number, 5);
	CHECK_TEXT(dictionary_key(dictionary_at_text(&dictionary, "key")), "key");
}

/* Files the table's only object under `fingerprint` too, as if it had that hash. */
static void collide(struct table *table, uint64_t fingerprint)
{
	table_put(table, fingerprint, table_next(table, NULL)->pointer);
}

TEST(a_catalog_compares_what_it_finds_under_a_fingerprint)
{
	SCOPED(catalog) oracle = { 0 };
	SCOPED(catalog) catalog = { 0 };
	const struct module module = { .path = "/b" };
	const struct thread thread = { .pid = 2 };
	const struct label label = { "key", "b" };

	catalog_named_frame(&catalog, FRAME_JIT, "a");
	catalog_module(&catalog, &(struct module){ .path = "/a" });
	catalog_thread(&catalog, &(struct thread){ .pid = 1 });
	catalog_labels(&catalog, &(struct label){ "key", "a" }, 1);
	collide(&catalog.texts, hash_keyed(0, "b", 1));
	collide(&catalog.frames, catalog_named_frame(&oracle, FRAME_JIT, "b")->fingerprint);
	collide(&catalog.modules, catalog_module(&oracle, &module)->fingerprint);
	collide(&catalog.threads, catalog_thread(&oracle, &thread)->fingerprint);
	collide(&catalog.label_sets, catalog_labels(&oracle, &label, 1)->fingerprint);

	CHECK_TEXT(catalog_text(&catalog, "b"), "b");
	CHECK_TEXT(catalog_named_frame(&catalog, FRAME_JIT, "b")->name, "b");
	CHECK_TEXT(catalog_module(&catalog, &module)->path, "/b");
	CHECK_EQUAL(catalog_thread(&catalog, &thread)->pid, 2);
	CHECK_TEXT(catalog_labels(&catalog, &label, 1)->labels[0].value, "b");
}
