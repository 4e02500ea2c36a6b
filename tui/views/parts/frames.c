#include "tui/views/parts/frames.h"

#include "tui/views/engine/names.h"

enum {
    SUMMARY_NAME_WIDTH = 48,
};

Style frame_style(const Frame *frame)
{
    if (frame->flags & FRAME_SIGNAL)
        return TONE_BAD;
    if (frame->role == ROLE_CALL)
        return TONE_CALL | STYLE_BOLD;
    return frame->role == ROLE_USER ? TONE_STRONG : TONE_FAINT;
}

void frame_put(Pen *pen, const Frame *frame, int width)
{
    g_autofree char *place = frame_place(frame);
    pen_name(pen, frame_style(frame), frame->function, width);
    pen->x += 2;
    pen_put(pen, frame->role == ROLE_USER ? TONE_PLAIN : TONE_FAINT, place);
    if (frame->flags & (FRAME_INLINED | FRAME_SIGNAL))
        pen_put(pen, TONE_FAINT, frame->flags & FRAME_SIGNAL ? " (signal)" : " (inlined)");
}

char *stack_summary(const Stack *stack)
{
    if (!stack || stack->depth == 0)
        return g_strdup("no stack");
    const Frame *inner = stack->call   ? stack->call
                         : stack->user ? stack->user
                                       : &stack->frames[stack->depth - 1];
    const Frame *own = stack->user ? stack->user : inner;
    g_autofree char *place = frame_place(own);
    g_autofree char *call = name_shorten(inner->function, SUMMARY_NAME_WIDTH);
    g_autofree char *caller = name_shorten(own->function, SUMMARY_NAME_WIDTH);
    return g_strdup_printf("%s%s%s%s%s", own == inner ? "" : call, own == inner ? "" : " in ", caller,
                           *place ? ", " : "", place);
}
