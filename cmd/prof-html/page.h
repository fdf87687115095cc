/* The page as one file: its heading, its data, and the styles and the script of browser/. */
#pragma once

#include "base/output.h"
#include "contents.h"

MUST_CHECK struct error *write_page(const struct html_page *page, struct output *output);
