/* Snapshots. One that opens must give a report, and be saved as one that opens too. */
#include "backend/judge/hang_report.h"
#include "backend/snapshot/snapshot.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(Model) model = snapshot_parse(text, size, "file", NULL);
    const Universe *universe = model ? model->universes->pdata[0] : NULL;
    const Job *job = universe && universe->jobs->len ? universe->jobs->pdata[0] : NULL;
    if (!job)
        return 0;
    for (guint i = 0; i < job->steps->len; i++)
        g_string_free(hang_report(model, job->steps->pdata[i], job->saved_log), TRUE);
    g_autoptr(GString) saved = snapshot_format(model, job, job->saved_log);
    g_autoptr(Model) again = snapshot_parse(saved->str, saved->len, "file", NULL);
    g_assert_nonnull(again);
    return 0;
}
