/* Recordings, whose facts may be anything: users send them to others. */
#include "backend/snapshot/recording.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GError) error = NULL;
    g_autoptr(Model) model =
        recording_parse(bytes, "file", &(Replay){{.window = 0.5, .hung_for = 1}}, &error);
    g_assert_true((model == NULL) == (error != NULL));
    return 0;
}
