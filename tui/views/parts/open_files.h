/* A rank's open files, each with its position or its peer. */
#pragma once

#include "tui/views/engine/page.h"

/* Adds a heading, the program's real files, its connections, and then the rest. */
void open_files_add(Page *page, const RankDetail *detail);
