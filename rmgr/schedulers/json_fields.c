#include "rmgr/schedulers/json_fields.h"

#include "rmgr/base/error.h"

cJSON *json_listing(const GString *output, const char *member, const char *program, GError **error)
{
    const char *start = strchr(output->str, '{');
    g_autoptr(cJSON) document = start ? cJSON_Parse(start) : NULL;
    if (cJSON_IsArray(cJSON_GetObjectItemCaseSensitive(document, member)))
        return g_steal_pointer(&document);
    fail(error, RANKTOP_ERROR_FAILED, "%s printed no list of jobs in JSON, but '%.*s'", program,
         (int)MIN(strcspn(output->str, "\n"), 80), output->str);
    return NULL;
}

const char *json_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return text ? text : "";
}

gint64 json_whole(const cJSON *object, const char *key, gint64 most)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNumber(item) && item->valuedouble > 0 ? (gint64)MIN(item->valuedouble, (double)most) : 0;
}
