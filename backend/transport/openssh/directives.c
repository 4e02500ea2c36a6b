#include "backend/transport/openssh/directives.h"

#include "backend/transport/openssh/patterns.h"

#include <string.h>

#define BLANKS " \t\r\f"

enum {
    INCLUDE_DEPTH = 16, /* as in OpenSSH */
};

typedef struct {
    char *keyword;
    GStrv words;
    GPtrArray *included; /* for Include: an array of directives for each file */
} Directive;

/* In rising order, so that MIN joins two conditions. */
typedef enum {
    APPLIES_NOT,
    APPLIES_PERHAPS,
    APPLIES,
} Applies;

typedef struct {
    Directives *found;
    const SshAccount *account;
    const char *original; /* the host as it was asked for */
    const char *host;     /* what Host lines are matched against */
    gboolean final;
    gboolean wants_final;
} Pass;

static void directive_free(gpointer data)
{
    Directive *directive = data;
    g_free(directive->keyword);
    g_strfreev(directive->words);
    g_clear_pointer(&directive->included, g_ptr_array_unref);
    g_free(directive);
}

static char *take_word(const char **text)
{
    GString *word = g_string_new(NULL);
    const char *c = *text;
    for (char quote = '\0'; *c && (quote || !strchr(BLANKS, *c)); c++) {
        if (*c == '\\' && c[1] && (strchr("'\"\\", c[1]) || (!quote && c[1] == ' ')))
            g_string_append_c(word, *++c);
        else if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else
            g_string_append_c(word, *c);
    }
    *text = c;
    return g_string_free(word, FALSE);
}

static GStrv split_words(const char *text)
{
    GPtrArray *words = g_ptr_array_new();
    for (text += strspn(text, BLANKS); *text && *text != '#'; text += strspn(text, BLANKS))
        g_ptr_array_add(words, take_word(&text));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, FALSE);
}

static Directive *parse_line(const char *line)
{
    line += strspn(line, BLANKS);
    gsize length = strcspn(line, BLANKS "=");
    const char *rest = line + length + strspn(line + length, BLANKS);
    g_auto(GStrv) words = split_words(rest + (*rest == '='));
    if (*line == '#' || !words[0])
        return NULL;
    Directive *directive = g_new0(Directive, 1);
    directive->keyword = g_ascii_strdown(line, (gssize)length);
    directive->words = g_steal_pointer(&words);
    return directive;
}

static void read_files(SshConfig *config, GPtrArray *files, const char *pattern, const char *folder,
                       int depth);

static void read_includes(SshConfig *config, Directive *include, const char *folder, int depth)
{
    include->included = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (char **word = include->words; *word; word++) {
        gboolean in_home = g_str_has_prefix(*word, "~/");
        const char *base = in_home ? config->account->home : g_path_is_absolute(*word) ? "" : folder;
        g_autofree char *pattern = g_build_filename(base, *word + in_home, NULL);
        read_files(config, include->included, pattern, folder, depth + 1);
    }
}

static void read_files(SshConfig *config, GPtrArray *files, const char *pattern, const char *folder,
                       int depth)
{
    config->broken |= depth > INCLUDE_DEPTH || config->file_count > SSH_INCLUDE_LIMIT;
    g_auto(GStrv) texts = config->broken ? NULL : config->reader(pattern);
    config->broken |= !texts;
    for (char **text = texts; text && *text; text++) {
        GPtrArray *file = g_ptr_array_new_with_free_func(directive_free);
        g_ptr_array_add(files, file);
        config->file_count++;
        char *rest = NULL;
        for (char *line = strtok_r(*text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
            Directive *directive = parse_line(line);
            if (directive)
                g_ptr_array_add(file, directive);
            if (directive && g_str_equal(directive->keyword, "include"))
                read_includes(config, directive, folder, depth);
        }
    }
}

SshConfig *ssh_config_new(const SshAccount *account, SshConfigReader reader)
{
    SshConfig *config = g_new(SshConfig, 1);
    *config = (SshConfig){
        .account = account,
        .reader = reader,
        .files = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
    };
    return config;
}

void ssh_config_free(SshConfig *config)
{
    g_ptr_array_unref(config->files);
    g_free(config);
}

void ssh_config_add(SshConfig *config, const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    read_files(config, config->files, path, folder, 0);
}

const char *directives_word(const Directives *directives, const char *keyword, const char *fallback)
{
    char **words = g_hash_table_lookup(directives->values, keyword);
    return words ? words[0] : fallback;
}

char *directives_hostname(const Directives *directives, const char *host)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (const char *c = directives_word(directives, "hostname", "%h"); *c; c++) {
        if (*c == '%' && c[1] == 'h')
            g_string_append(name, host);
        else
            g_string_append_c(name, *c);
        c += *c == '%' && (c[1] == 'h' || c[1] == '%');
    }
    return g_ascii_strdown(name->str, -1);
}

static Applies list_applies(const char *list, const char *name, gboolean any_case)
{
    g_autofree char *plain_list = any_case ? g_ascii_strdown(list, -1) : g_strdup(list);
    g_autofree char *plain_name = any_case ? g_ascii_strdown(name, -1) : g_strdup(name);
    g_auto(GStrv) patterns = g_strsplit(plain_list, ",", -1);
    return patterns_match((const char *const *)patterns, plain_name) ? APPLIES : APPLIES_NOT;
}

/* Moves `*word` past the criterion's argument, if it has one. */
static Applies criterion_applies(Pass *pass, const char *criterion, char ***word)
{
    if (g_str_equal(criterion, "all"))
        return APPLIES;
    if (g_str_equal(criterion, "final") || g_str_equal(criterion, "canonical")) {
        pass->wants_final |= g_str_equal(criterion, "final");
        return pass->final ? APPLIES : APPLIES_NOT;
    }
    if (!(*word)[1])
        return APPLIES_PERHAPS;
    const char *list = *++*word;
    if (g_str_equal(criterion, "host")) {
        g_autofree char *name = directives_hostname(pass->found, pass->original);
        return list_applies(list, pass->final ? pass->host : name, TRUE);
    }
    if (g_str_equal(criterion, "originalhost"))
        return list_applies(list, pass->original, TRUE);
    if (g_str_equal(criterion, "user"))
        return list_applies(list, directives_word(pass->found, "user", pass->account->user), FALSE);
    if (g_str_equal(criterion, "localuser"))
        return list_applies(list, pass->account->user, FALSE);
    return APPLIES_PERHAPS;
}

static Applies match_applies(Pass *pass, char **words)
{
    Applies all = APPLIES;
    for (char **word = words; *word; word++) {
        gboolean negated = **word == '!';
        g_autofree char *criterion = g_ascii_strdown(*word + negated, -1);
        Applies one = criterion_applies(pass, criterion, &word);
        all = MIN(all, negated ? APPLIES - one : one);
    }
    return all;
}

static void apply(Directives *found, const Directive *directive, Applies applies)
{
    if (g_str_equal(directive->keyword, "identityfile"))
        g_ptr_array_add(found->identity_files, directive->words[0]);
    else if (g_hash_table_contains(found->values, directive->keyword))
        return;
    else if (applies == APPLIES)
        g_hash_table_insert(found->values, directive->keyword, directive->words);
    else
        g_hash_table_add(found->doubtful, directive->keyword);
}

static void walk(Pass *pass, const GPtrArray *files, Applies around)
{
    for (guint f = 0; f < files->len; f++) {
        const GPtrArray *file = files->pdata[f];
        Applies block = APPLIES;
        for (guint i = 0; i < file->len; i++) {
            const Directive *directive = file->pdata[i];
            if (g_str_equal(directive->keyword, "host"))
                block =
                    patterns_match((const char *const *)directive->words, pass->host) ? APPLIES : APPLIES_NOT;
            else if (g_str_equal(directive->keyword, "match"))
                block = match_applies(pass, directive->words);
            else if (directive->included)
                walk(pass, directive->included, MIN(around, block));
            else if (MIN(around, block) != APPLIES_NOT)
                apply(pass->found, directive, MIN(around, block));
        }
    }
}

void directives_collect(Directives *directives, const SshConfig *config, const char *host)
{
    *directives = (Directives){
        .values = g_hash_table_new(g_str_hash, g_str_equal),
        .doubtful = g_hash_table_new(g_str_hash, g_str_equal),
        .identity_files = g_ptr_array_new(),
    };
    Pass pass = {.found = directives, .account = config->account, .original = host, .host = host};
    walk(&pass, config->files, APPLIES);
    if (!pass.wants_final)
        return;

    /* The second pass sees the real name, and can no longer change it. */
    static const char *const unchanged[] = {"%h", NULL};
    if (!g_hash_table_contains(directives->values, "hostname"))
        g_hash_table_insert(directives->values, "hostname", (gpointer)unchanged);
    g_autofree char *hostname = directives_hostname(directives, host);
    pass.host = hostname;
    pass.final = TRUE;
    walk(&pass, config->files, APPLIES);
}

void directives_clear(Directives *directives)
{
    g_hash_table_unref(directives->values);
    g_hash_table_unref(directives->doubtful);
    g_ptr_array_unref(directives->identity_files);
}
