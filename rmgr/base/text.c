#include "rmgr/base/text.h"

#include "rmgr/base/error.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
};

static gboolean is_code(gunichar character)
{
    const GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
           type == G_UNICODE_PARAGRAPH_SEPARATOR || (character | 1) == 0xffff; /* which XML forbids */
}

char *text_printable(const char *outside)
{
    g_autofree char *valid = g_utf8_make_valid(outside ? outside : "", -1);
    GString *printable = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        const gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(printable, is_code(character) ? '?' : character);
    }
    return g_string_free(printable, FALSE);
}

gboolean text_is_plain(const char *text)
{
    while (g_ascii_isprint(*text))
        text++;
    return !*text;
}

char *text_duration(double seconds)
{
    const unsigned long whole = seconds > 0 ? (unsigned long)MIN(seconds, 1e12) : 0;
    if (whole < MINUTE)
        return g_strdup_printf("%lus", whole);
    if (whole < HOUR)
        return g_strdup_printf("%lum%02lus", whole / MINUTE, whole % MINUTE);
    if (whole < DAY)
        return g_strdup_printf("%luh%02lum", whole / HOUR, whole % HOUR / MINUTE);
    return g_strdup_printf("%lud%02luh", whole / DAY, whole % DAY / HOUR);
}

char *text_kilobytes(guint64 kilobytes)
{
    const char *unit = "KMGT";
    double amount = (double)kilobytes;
    for (; amount >= 1000 && unit[1]; unit++)
        amount /= 1024;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, amount < 9.95 && *unit != 'K' ? "%.1f" : "%.0f", amount);
    return g_strdup_printf("%s%c", digits, *unit);
}

/* Reads a unit and moves past it; 0 if it is none that is known. */
static double read_unit(const char **at)
{
    static const struct {
        const char *word;
        double seconds;
    } units[] = {{"seconds", 1}, {"secs", 1},   {"minutes", MINUTE}, {"mins", MINUTE},
                 {"ms", 0.001},  {"hrs", HOUR}, {"hours", HOUR},     {"days", DAY}};
    const char *word = *at;
    while (g_ascii_isalpha(**at))
        (*at)++;
    for (gsize i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strncasecmp(word, units[i].word, (gsize)(*at - word)) == 0)
            return units[i].seconds;
    return 0;
}

static gboolean accept_duration(const char *typed, gboolean valid, double total, double *seconds,
                                GError **error)
{
    if (!valid || total > 366.0 * DAY)
        return fail(error, RANKTOP_ERROR_USAGE,
                    "'%s' is not a time: write 90, 1.5s, 10m, 1h30m or 00:10:00, up to a year", typed);
    *seconds = total;
    return TRUE;
}

/* Schedulers agree on [DAYS-]HOURS:MINUTES:SECONDS, and not on what two numbers mean. */
static gboolean parse_clock_time(const char *typed, double *seconds, GError **error)
{
    g_autoptr(GRegex) shape =
        g_regex_new("^(?:(\\d{1,3})-)?(\\d{1,4}):([0-5]?\\d):([0-5]?\\d)$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match_simple("^\\d+:\\d+$", typed, G_REGEX_RAW, 0))
        return fail(error, RANKTOP_ERROR_USAGE,
                    "'%s' could be minutes and seconds, or hours and minutes: write 00:10:00 or 10m", typed);
    static const double units[] = {DAY, HOUR, MINUTE, 1};
    double total = 0;
    const gboolean matches = g_regex_match(shape, typed, 0, &match);
    for (guint i = 0; matches && i < G_N_ELEMENTS(units); i++) {
        g_autofree char *number = g_match_info_fetch(match, (int)i + 1);
        total += g_ascii_strtod(number, NULL) * units[i];
    }
    return accept_duration(typed, matches, total, seconds, error);
}

gboolean text_parse_duration(const char *typed, double *seconds, GError **error)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(typed));
    if (strchr(trimmed, ':'))
        return parse_clock_time(trimmed, seconds, error);
    const char *at = trimmed;
    double total = 0;
    gboolean valid = *at != '\0';
    for (guint part = 0; valid && *at; part++) {
        const gsize digits = strspn(at, "0123456789.");
        g_autofree char *number = g_strndup(at, digits);
        char *end = NULL;
        const double amount = g_ascii_strtod(number, &end);
        at += digits + strspn(at + digits, " \t");
        /* "1h30" could mean minutes or seconds, so only a lone number may go without a unit. */
        const gboolean clear = g_ascii_isalpha(*at) || (part == 0 && !*at);
        const double unit = read_unit(&at);
        valid = digits > 0 && !*end && clear && unit > 0;
        total += amount * unit;
        at += strspn(at, " \t");
    }
    return accept_duration(typed, valid, total, seconds, error);
}

const char *text_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

GStrv text_lines(const char *text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    return g_regex_split_simple("\r\n|\r|\n", g_str_has_prefix(text, mark) ? text + strlen(mark) : text,
                                G_REGEX_RAW, 0);
}

char *text_plain_spaces(const char *text)
{
    g_autoptr(GRegex) invisible = g_regex_new("\xc2\xa0|\xef\xbb\xbf", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(invisible, text, -1, 0, " ", 0, NULL);
}

char *text_utc_time(gint64 seconds)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    return time ? g_date_time_format_iso8601(time) : g_strdup("?");
}

void text_prepare_for_threads(void)
{
    g_ascii_strtoll("0", NULL, 10);
}

GString *text_append_number(GString *text, guint64 number)
{
    char digits[sizeof "18446744073709551615"];
    gsize count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count > 0)
        g_string_append_c(text, digits[--count]);
    return text;
}
