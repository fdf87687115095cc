#include "runtimes/hotspot/hotspot.h"
#include "runtimes/perl/perl.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"

const struct runtime_kind *const runtime_kinds[] = {
	&python_kind, &hotspot_kind, &ruby_kind, &perl_kind, NULL,
};
