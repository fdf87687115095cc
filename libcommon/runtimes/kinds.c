#include "runtimes/hotspot/hotspot.h"
#include "runtimes/perl/perl.h"
#include "runtimes/php/php.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/v8/v8.h"

const struct runtime_kind *const runtime_kinds[] = {
	&python_kind, &hotspot_kind, &v8_kind, &ruby_kind, &perl_kind, &php_kind, NULL,
};
