/* A job's output or source on its way to the screen, and a filter as it is typed. */
#include "tui/views/engine/filter.h"
#include "tui/views/parts/text_file.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    TextFile *file = text_file_new(NULL, "log", TRUE);
    text_file_append(file, (const char *)data, size / 2);
    text_file_append(file, (const char *)data + size / 2, size - size / 2);
    g_autoptr(Page) page = page_new();
    for (guint i = 0; i < file->lines->len; i++)
        page_fact(page, "line", TONE_PLAIN, file->lines->pdata[i]);
    g_assert_cmpint(page_height(page, (int)(size % 90)), >=, (int)file->lines->len);

    g_autoptr(Filter) filter = filter_new(file->lines->len ? file->lines->pdata[0] : NULL);
    if (filter) {
        filter_use_numbers(filter);
        filter_accepts(filter, filter_find(filter, "n01") | filter_find_numbers(filter, 1, 2));
    }
    text_file_free(file);
    return 0;
}
