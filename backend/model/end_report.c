#include "backend/model/end_report.h"

EndReport *end_report_new(void)
{
    EndReport *report = g_new0(EndReport, 1);
    report->evidence = g_ptr_array_new_with_free_func(g_free);
    report->lines = g_ptr_array_new_with_free_func(g_free);
    return report;
}

void end_report_free(EndReport *report)
{
    if (!report)
        return;
    g_free(report->ranks);
    g_free(report->node);
    g_free(report->summary);
    g_ptr_array_unref(report->evidence);
    g_ptr_array_unref(report->lines);
    g_free(report);
}
