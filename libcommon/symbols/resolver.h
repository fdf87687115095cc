/* Turns the addresses of one binary into places in the source, from whatever describes it. */
#pragma once

#include "symbols/place.h"
#include "symbols/search.h"

/* What the resolvers of a run share. It must outlive them. */
struct resolver_context {
	const struct search_paths *paths;
	struct debuginfod *servers; /* or NULL */
	const char *cache_folder;   /* or NULL */
	enum naming naming;
};

enum resolver_sources { USE_ALL_SOURCES, USE_SYMBOL_TABLES };

struct resolver;

/* Finds the binary's files. This cannot fail: without them, nothing is known of any address. */
struct resolver *resolver_create(const struct binary_identity *identity,
				 const struct resolver_context *context,
				 enum resolver_sources sources);

/* Puts what has been found in the cache, unless there was a problem. */
void resolver_save(const struct resolver *resolver);

void resolver_destroy(struct resolver *resolver);
DEFINE_AUTO(resolver);

/* What is known of a link-time address. The places last until the next call, their texts longer. */
struct source_location resolver_find(struct resolver *resolver, uint64_t address);

/* A part of a file, as a process had it in memory. */
struct file_mapping {
	uint64_t start;
	uint64_t size;
	uint64_t offset;
};

/* How far `address` is above its link-time address; 0 if `mapping` does not hold it. */
uint64_t resolver_load_bias(const struct resolver *resolver, const struct file_mapping *mapping,
			    uint64_t address);

/* Whether lines are known for the binary, from DWARF or from Go's pclntab. */
bool resolver_has_lines(const struct resolver *resolver);

/* The first reason so far why answers are poorer than they might be, or NULL. */
const struct error *resolver_problem(const struct resolver *resolver);
