#include "rmgr/schedulers/flux.h"

#define DIGITS "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"

enum {
    BASE = sizeof DIGITS - 1,
};

static const char digits[] = DIGITS;

char *flux_spell(const char *path, const char *letter)
{
    g_auto(GStrv) ids = split_words(path, "/");
    GString *spelt = g_string_new(NULL);
    for (GStrv id = ids; *id; id++) {
        const gsize lead = g_str_has_prefix(*id, FLUX_FLORIN) ? strlen(FLUX_FLORIN) : **id == 'f';
        g_string_append_printf(spelt, "%s%s%s", spelt->len ? "/" : "", lead ? letter : "", *id + lead);
    }
    return g_string_free(spelt, FALSE);
}

char *flux_typed_path(const char *typed)
{
    g_autofree char *path = flux_spell(typed, "f");
    return g_regex_match_simple("^f[" DIGITS "]+(/f[" DIGITS "]+)*\\z", path, G_REGEX_RAW, 0)
               ? g_steal_pointer(&path)
               : NULL;
}

char *flux_id_to_decimal(const char *id)
{
    guint64 number = 0;
    for (const char *at = id + (*id != '\0'); *at; at++) {
        const char *digit = strchr(digits, *at);
        if (!digit || !g_uint64_checked_mul(&number, number, BASE) ||
            !g_uint64_checked_add(&number, number, (guint64)(digit - digits)))
            return NULL;
    }
    return g_strdup_printf("%" G_GUINT64_FORMAT, number);
}

char *flux_id_from_decimal(const char *decimal)
{
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(decimal, 10, 0, G_MAXUINT64, &number, NULL))
        return NULL;
    GString *id = g_string_new(NULL);
    do
        g_string_prepend_c(id, digits[number % BASE]);
    while (number /= BASE);
    return g_string_free(g_string_prepend_c(id, 'f'), FALSE);
}

char *flux_enclosing_id(Io *io)
{
    const char *id = io->variable(io, "FLUX_ENCLOSING_ID");
    return id && io->variable(io, "FLUX_URI") && !io->variable(io, "FLUX_JOB_ID") ? flux_typed_path(id)
                                                                                  : NULL;
}
