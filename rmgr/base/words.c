#include "rmgr/base/words.h"

guint field_count(const char *field)
{
    const gint64 number = field_time(field);
    return (guint)MIN(number, G_MAXINT);
}

gint64 field_time(const char *field)
{
    const gint64 number = field ? g_ascii_strtoll(field, NULL, 10) : 0;
    return CLAMP(number, 0, G_GINT64_CONSTANT(1) << 37);
}

char *config_value(const char *text, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("^[ \t]*%s(?:\\[0\\])?[ \t]*=[ \t]*\"?([^\\s\"#(]+)", key);
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}
