#include "process/kernel.h"

#include "unit/check.h"

#define IMAGE "ffffffff81000000 T start_kernel\n"

struct fake_host {
	struct host host;
	const char *symbols;
};

static FILE *open_symbols(struct host *host)
{
	const char *symbols = CONTAINER_OF(host, struct fake_host, host)->symbols;

	return fmemopen((char *)symbols, strlen(symbols), "r");
}

static uint64_t identify_modules(struct host *host)
{
	return strlen(CONTAINER_OF(host, struct fake_host, host)->symbols);
}

TEST(a_module_that_is_loaded_later_has_its_own_names)
{
	struct fake_host fake = {
		{ .open_kernel_symbols = open_symbols,
		  .identify_kernel_modules = identify_modules },
		IMAGE "ffffffffc0000000 t early\t[a]\n",
	};
	SCOPED(catalog) catalog = { 0 };
	SCOPED(kernel_symbols) symbols = { .host = &fake.host };

	CHECK_TEXT(kernel_frame(&symbols, 0xffffffffc0000010, &catalog)->name, "early");

	fake.symbols = IMAGE "ffffffffc0000000 t early\t[a]\nffffffffc0001000 t late\t[b]\n";
	CHECK_TEXT(kernel_frame(&symbols, 0xffffffffc0001010, &catalog)->name, "late");

	fake.symbols = IMAGE "ffffffffc0000000 t successor\t[c]\n";
	kernel_symbols_refresh(&symbols);
	CHECK_TEXT(kernel_frame(&symbols, 0xffffffffc0000010, &catalog)->name, "successor");
	CHECK_TEXT(kernel_frame(&symbols, 0xffffffff81000010, &catalog)->name, "start_kernel");
}
