#include "rmgr/base/hostlist.h"

#include "rmgr/base/error.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

enum {
    NUMBER_DIGITS = 18, /* more could overflow */
    QUOTED_LENGTH = 60, /* of a list in a message */
};

typedef struct {
    guint64 first;
    guint64 last;
    int width;
} Range;

static gboolean read_number(const char **at, guint64 *number, int *width)
{
    *at += strspn(*at, " \t");
    const gsize digits = strspn(*at, DIGITS);
    *number = g_ascii_strtoull(*at, NULL, 10);
    *width = (int)MIN(digits, NUMBER_DIGITS);
    *at += digits + strspn(*at + digits, " \t");
    return digits > 0 && digits <= NUMBER_DIGITS;
}

/* Reads "7" or "01-16" after the '[' or ',' at `at`, and stops on the ',' or ']' that ends it. */
static gboolean read_range(const char **at, Range *range)
{
    (*at)++;
    if (!read_number(at, &range->first, &range->width))
        return FALSE;
    range->last = range->first;
    if (**at == '-') {
        int unused = 0;
        (*at)++;
        if (!read_number(at, &range->last, &unused))
            return FALSE;
    }
    return range->first <= range->last && (**at == ',' || **at == ']');
}

static gboolean ends_term(char character)
{
    return !character || strchr("," BLANKS, character);
}

/* Checks the bracket at `at` and moves past it. Returns the fault, or NULL. */
static const char *measure_bracket(const char **at, double *count, gsize *length)
{
    double numbers = 0;
    int widest = 0;
    do {
        Range range;
        if (!read_range(at, &range))
            return "brackets hold rising ranges, as in n[01-04,7]";
        numbers += (double)(range.last - range.first) + 1;
        widest = MAX(widest, g_snprintf(NULL, 0, "%0*" G_GUINT64_FORMAT, range.width, range.last));
    } while (**at == ',');
    (*at)++;
    *count *= numbers;
    *length += (gsize)widest;
    return NULL;
}

/* Checks the term at `at`, moves past it and counts its names. Returns the fault, or NULL. */
static const char *measure_term(const char **at, double *count)
{
    g_autofree char *word = g_strndup(*at, strcspn(*at, "," BLANKS));
    const gboolean address = strchr(word, ':') && g_hostname_is_ip_address(word);
    gsize length = 0;
    *count = 1;
    if (**at == '-')
        return "a name cannot start with '-'";
    while (!ends_term(**at) && length <= HOST_NAME_LIMIT) {
        if (**at == '[') {
            const char *fault = measure_bracket(at, count, &length);
            if (fault)
                return fault;
        } else if (address || g_ascii_isalnum(**at) || strchr("._-", **at)) {
            (*at)++;
            length++;
        } else {
            return "names hold letters, digits, '.', '_' and '-', as in n[01-04],gpu1";
        }
    }
    return length > HOST_NAME_LIMIT ? "a name is longer than 255 bytes" : NULL;
}

/* Adds every name of the checked term at `at`, each after what `name` holds. Returns the term's end. */
static const char *expand_term(const char *at, GString *name, GPtrArray *names)
{
    while (!ends_term(*at) && *at != '[')
        g_string_append_c(name, *at++);
    if (*at != '[') {
        g_ptr_array_add(names, g_strdup(name->str));
        return at;
    }
    const char *rest = at + strcspn(at, "]") + 1;
    const char *end = rest;
    const gsize stem = name->len;
    for (Range range; *at != ']' && read_range(&at, &range);) {
        for (guint64 number = range.first; number <= range.last; number++) {
            g_string_truncate(name, stem);
            g_string_append_printf(name, "%0*" G_GUINT64_FORMAT, range.width, number);
            end = expand_term(rest, name, names);
        }
    }
    return end;
}

static gboolean skip_separators(const char **at)
{
    *at += strspn(*at, "," BLANKS);
    return **at != '\0';
}

/* Counts before anything is expanded, so that refusing costs nothing. */
static gboolean check_list(const char *list, GError **error)
{
    double total = 0;
    for (const char *at = list; skip_separators(&at);) {
        const char *term = at;
        double count = 0;
        const char *fault = measure_term(&at, &count);
        if (fault)
            return fail(error, RANKTOP_ERROR_USAGE, "'%.*s' is not a host list: %s", QUOTED_LENGTH, term,
                        fault);
        total += count;
        if (total > HOSTLIST_LIMIT)
            return fail(error, RANKTOP_ERROR_USAGE, "'%.*s' names more than %d hosts", QUOTED_LENGTH, list,
                        HOSTLIST_LIMIT);
    }
    return TRUE;
}

GPtrArray *hostlist_expand(const char *list, GError **error)
{
    if (!check_list(list, error))
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *at = list; skip_separators(&at);)
        at = expand_term(at, g_string_truncate(name, 0), names);
    return names;
}

/* A name cut before the digits that end it. Slurm takes no text after a bracket, so only those fold. */
typedef struct {
    const char *text;
    int stem;
    int digits;
    guint64 number;
} Numbered;

static Numbered split_number(const char *name)
{
    const int length = (int)strlen(name);
    int digits = 0;
    while (digits < length && digits < NUMBER_DIGITS && g_ascii_isdigit(name[length - digits - 1]))
        digits++;
    if (strchr(name, ':'))
        digits = 0;
    return (Numbered){name, length - digits, digits, g_ascii_strtoull(name + length - digits, NULL, 10)};
}

static gboolean same_stem(const Numbered *a, const Numbered *b)
{
    return a->digits && b->digits && a->stem == b->stem && strncmp(a->text, b->text, (gsize)a->stem) == 0;
}

/* Would a range from `first` spell its member `offset` places on as `name`? */
static gboolean continues(const Numbered *first, guint offset, const Numbered *name)
{
    return same_stem(first, name) && name->number == first->number + offset &&
           (name->digits == first->digits || (name->digits > first->digits && name->text[name->stem] != '0'));
}

/* Appends the bracket for `count` names with one stem. */
static void append_bracket(GString *list, const Numbered *names, guint count)
{
    for (guint start = 0, end = 0; start < count; start = end) {
        for (end = start + 1; end < count && continues(&names[start], end - start, &names[end]);)
            end++;
        g_string_append_c(list, start ? ',' : '[');
        g_string_append(list, names[start].text + names[start].stem);
        if (end - start > 1)
            g_string_append_printf(list, "-%s", names[end - 1].text + names[end - 1].stem);
    }
    g_string_append_c(list, ']');
}

char *hostlist_fold(const GPtrArray *names)
{
    g_autofree Numbered *split = g_new(Numbered, names->len);
    for (guint i = 0; i < names->len; i++)
        split[i] = split_number(names->pdata[i]);
    GString *list = g_string_new(NULL);
    for (guint start = 0, end = 0; start < names->len; start = end) {
        for (end = start + 1; end < names->len && same_stem(&split[start], &split[end]);)
            end++;
        if (start)
            g_string_append_c(list, ',');
        g_string_append_len(list, split[start].text, end - start > 1 ? split[start].stem : -1);
        if (end - start > 1)
            append_bracket(list, &split[start], end - start);
    }
    return g_string_free(list, FALSE);
}

/* Compares the numbers at `a` and `b` by value, and moves past them. */
static int compare_numbers(const char **a, const char **b)
{
    const char *left = *a + strspn(*a, "0");
    const char *right = *b + strspn(*b, "0");
    const gsize left_digits = strspn(left, DIGITS);
    const gsize right_digits = strspn(right, DIGITS);
    *a = left + left_digits;
    *b = right + right_digits;
    if (left_digits != right_digits)
        return left_digits < right_digits ? -1 : 1;
    return strncmp(left, right, left_digits);
}

int host_compare(const char *a, const char *b)
{
    const char *left = a;
    const char *right = b;
    int order = 0;
    while (!order && *left && *right) {
        if (g_ascii_isdigit(*left) && g_ascii_isdigit(*right))
            order = compare_numbers(&left, &right);
        else
            order = (guchar)*left++ - (guchar)*right++;
    }
    if (!order)
        order = (guchar)*left - (guchar)*right;
    return order ? order : strcmp(a, b);
}

char *host_key(const char *name)
{
    return g_ascii_strdown(name, g_hostname_is_ip_address(name) ? -1 : (gssize)strcspn(name, "."));
}
