#include "backend/model/frame.h"

const char *frame_offset(const Frame *frame)
{
    if (!frame->module || !g_str_has_prefix(frame->function, frame->module))
        return NULL;
    const char *rest = frame->function + strlen(frame->module);
    return g_str_has_prefix(rest, "+0x") ? rest + 1 : NULL;
}

const char *frame_symbol(const Frame *frame)
{
    return frame_offset(frame) ? "??" : frame->function;
}
