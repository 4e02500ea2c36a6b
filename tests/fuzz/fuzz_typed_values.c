/* Rank sets, times, signals and settings. A set that is read must be written as one that reads the same. */
#include "backend/system/settings.h"
#include "rmgr/base/rankset.h"
#include "rmgr/base/signals.h"
#include "rmgr/base/text.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    g_autoptr(RankSet) set = rankset_parse(text, NULL);
    g_autofree char *written = set ? rankset_format(set) : NULL;
    g_autoptr(RankSet) again = set ? rankset_parse(written, NULL) : NULL;
    g_assert_true(!set || rankset_equal(set, again));
    double seconds = 0;
    g_assert_true(!text_parse_duration(text, &seconds, NULL) || seconds >= 0);
    g_assert_cmpint(signal_parse(text, NULL), >=, 0);
    g_autoptr(Settings) settings = settings_new();
    settings_apply_text(settings, text, "conf", NULL);
    return 0;
}
