/* Captured command output for tests. */
#pragma once

#include <glib.h>

/* The bytes of tests/samples/NAME. The caller frees. */
GString *sample_read(const char *name);

/* The bytes of a public sample, which is kept outside the project in ../shared/samples.
 * Where it is absent, marks the test as skipped and returns NULL. */
GString *sample_read_public(const char *name);
