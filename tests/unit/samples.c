#include "tests/unit/samples.h"

static GString *read_from(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(SOURCE_DIR, folder, name, NULL);
    g_autofree char *bytes = NULL;
    gsize length = 0;
    return g_file_get_contents(path, &bytes, &length, NULL) ? g_string_new_len(bytes, (gssize)length) : NULL;
}

GString *sample_read(const char *name)
{
    GString *sample = read_from("tests/samples", name);
    g_assert_nonnull(sample);
    return sample;
}

GString *sample_read_public(const char *name)
{
    GString *sample = read_from("../shared/samples", name);
    if (!sample)
        g_test_skip("the public samples are absent");
    return sample;
}
