/* The two forms in which PBS prints records. Its JSON is not one of them: a single job can make that invalid,
 * and it alters values even when valid. */
#include "rmgr/schedulers/pbs.h"

const char *pbs_value(const PbsRecord *record, const char *name)
{
    for (guint i = 0; i < record->attributes->len; i++) {
        const PbsAttribute *attribute = &g_array_index(record->attributes, PbsAttribute, i);
        if (*attribute->name == *name && g_str_equal(attribute->name, name))
            return attribute->value;
    }
    return NULL;
}

static void add_attribute(PbsRecord *record, const char *name, const char *value)
{
    const PbsAttribute attribute = {name, value};
    g_array_append_val(record->attributes, attribute);
}

static void finish_record(PbsRecord *record, PbsRecordFound found, Listing *listing)
{
    if (record->id && *record->id)
        found(record, listing);
    record->id = NULL;
    g_array_set_size(record->attributes, 0);
}

/* As next_line, joined with the lines that a tab marks as its continuation. */
static char *next_whole_line(char **at)
{
    char *line = next_line(at);
    char *end = line && **at == '\t' ? line + strlen(line) : NULL;
    while (end && **at == '\t') {
        const char *more = next_line(at) + 1;
        const gsize length = strlen(more);
        memmove(end, more, length + 1);
        end += length;
    }
    return line;
}

void pbs_read_text(char *text, const char *lead, PbsRecordFound found, Listing *listing)
{
    g_autoptr(GArray) attributes = g_array_new(FALSE, FALSE, sizeof(PbsAttribute));
    PbsRecord record = {.attributes = attributes};
    for (char *line; (line = next_whole_line(&text));) {
        char *equals = *line == ' ' ? strstr(line, " = ") : NULL;
        if (equals) {
            *equals = '\0';
            add_attribute(&record, line + strspn(line, " "), equals + strlen(" = "));
        } else if (g_ascii_isgraph(*line) && g_str_has_prefix(line, lead)) {
            finish_record(&record, found, listing);
            record.id = g_strstrip(line + strlen(lead));
        }
    }
    finish_record(&record, found, listing);
}

static char *unescape(char *text)
{
    static const struct {
        const char *entity;
        char character;
    } entities[] = {{"&lt;", '<'}, {"&gt;", '>'}, {"&amp;", '&'}, {"&quot;", '"'}, {"&apos;", '\''}};
    char *to = text;
    for (const char *from = text; *from; to++) {
        gsize i = *from == '&' ? 0 : G_N_ELEMENTS(entities);
        while (i < G_N_ELEMENTS(entities) && !g_str_has_prefix(from, entities[i].entity))
            i++;
        const gboolean known = i < G_N_ELEMENTS(entities);
        const gsize length = known ? strlen(entities[i].entity) : 1;
        *to = (char)(known ? entities[i].character : *from);
        from += length;
    }
    *to = '\0';
    return text;
}

/* An XML parser would refuse the whole document over one control byte in one job's variables. Torque does
 * escape '<' and '>', so the tags alone can be trusted. An element inside Resource_List keeps its own name.
 */
void pbs_read_xml(char *text, PbsRecordFound found, Listing *listing)
{
    g_autoptr(GArray) attributes = g_array_new(FALSE, FALSE, sizeof(PbsAttribute));
    PbsRecord record = {.attributes = attributes};
    for (char *open = strchr(text, '<'), *close; open && (close = strchr(open + 1, '>'));) {
        const char *name = open + 1;
        *close = '\0';
        open = strchr(close + 1, '<');
        if (open)
            *open = '\0';
        if (g_str_equal(name, "/Job"))
            finish_record(&record, found, listing);
        else if (g_str_equal(name, "Job_Id"))
            record.id = unescape(close + 1);
        else if (*name != '/')
            add_attribute(&record, name, unescape(close + 1));
    }
}
