/*
 * 64-bit hashes. All but hash_keyed() are the same in every run, so an input can be made to
 * collide: a table must compare what was hashed, with table_find() or as a dictionary does.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Folds `value` into `hash`. The order of calls matters. */
static inline uint64_t hash_number(uint64_t hash, uint64_t value)
{
	hash = (hash + 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 32 ^ value) * 0xd6e8feb86659fd93;
	return hash ^ hash >> 29;
}

/* A cheaper hash_number() for a `value` that is itself a hash. */
static inline uint64_t hash_chain(uint64_t hash, uint64_t value)
{
	return ((hash << 29 | hash >> 35) ^ value) * 0x9e3779b97f4a7c15;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

/* NULL is allowed, and differs from "". */
uint64_t hash_text(uint64_t hash, const char *text);

/* As hash_bytes(), under a key that is random for each run, so that no input can aim at a value. */
uint64_t hash_keyed(uint64_t hash, const void *bytes, size_t size);
