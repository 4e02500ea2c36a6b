/* No GPU gave these inputs: they follow nvidia-smi's manual, users' bug reports, and the amdkfd driver's
 * files. */
#include "backend/agent/sensors/gpu_amd.h"
#include "backend/agent/sensors/gpu_nvidia.h"
#include "backend/protocol/gpu_decoder.h"
#include "backend/protocol/gpu_encoder.h"
#include "tests/unit/scratch.h"

static const char devices[] = "0, GPU-aa, 100, 41000, 81559, NVIDIA H100 80GB HBM3\r\n"
                              "\n"
                              "3, GPU-bb, [N/A], [Insufficient Permissions], 81559, A, with a comma\n";
static const char processes[] =
    "GPU-aa, 70, 500\nGPU-bb, 70, 9000\nGPU-aa, 71, [N/A]\nGPU-cc, 72, 1\nnonsense\n";

static const Gpu *device(const Gpus *gpus, guint place)
{
    g_assert_cmpuint(place, <, gpus->devices->len);
    return &g_array_index(gpus->devices, Gpu, place);
}

static void test_nvidia(void)
{
    g_autoptr(Gpus) gpus = gpus_new();
    gpu_nvidia_parse(gpus, devices, processes);
    g_assert_cmpuint(gpus->devices->len, ==, 2);
    g_assert_cmpstr(device(gpus, 0)->name, ==, "NVIDIA H100 80GB HBM3");
    g_assert_cmpstr(device(gpus, 1)->name, ==, "A, with a comma");
    g_assert_cmpint(device(gpus, 1)->percent, ==, GPU_UNKNOWN);
    g_autofree char *indexes = gpus_indexes_of(gpus, 70);
    g_assert_cmpstr(indexes, ==, "3,0");
    g_assert_cmpint(gpus_share_of(gpus, 70).memory_mb, ==, 9500);
    g_assert_true(gpus_share_of(gpus, 71).main == device(gpus, 0));
    g_assert_cmpint(gpus_share_of(gpus, 71).memory_mb, ==, GPU_UNKNOWN);
    g_assert_null(gpus_share_of(gpus, 72).main);
    g_array_index(gpus->users, GpuUser, 0).parent = 60;
    g_assert_cmpint(gpus_share_of(gpus, 60).memory_mb, ==, 500);
}

static void test_only_a_lost_gpu_is_a_fault(void)
{
    static const struct {
        const char *said;
        gboolean lost;
    } cases[] = {
        {"Unable to determine the device handle for GPU 0000:02:00.0: GPU is lost.  Reboot the system\n",
         TRUE},
        {"1, GPU-aa, [GPU requires reset], 0, 81559, NVIDIA H100\n", TRUE},
        {"No devices were found\n", FALSE},
        {"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.\n", FALSE},
        {"Failed to initialize NVML: Driver/library version mismatch\n", FALSE},
        {devices, FALSE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Gpus) gpus = gpus_new();
        gpu_nvidia_parse(gpus, cases[i].said, "");
        g_autofree char *fault = gpus_fault(gpus);
        g_assert_cmpint(fault != NULL, ==, cases[i].lost);
    }
}

static void test_amd(void)
{
    static const char *const files[][2] = {
        {"kfd/kfd/topology/nodes/0/gpu_id", "0\n"},
        {"kfd/kfd/topology/nodes/0/properties", "cpu_cores_count 64\ndrm_render_minor 0\n"},
        {"kfd/kfd/topology/nodes/1/gpu_id", "4111\n"},
        {"kfd/kfd/topology/nodes/1/properties", "simd_count 440\ndrm_render_minor 128\nhive_id 0\n"},
        {"kfd/kfd/topology/nodes/2/gpu_id", "5222\n"},
        {"kfd/kfd/topology/nodes/2/properties", "simd_count 440\ndrm_render_minor 129\n"},
        {"drm/renderD129/device/product_name", "AMD Instinct MI250X\n"},
        {"drm/renderD129/device/gpu_busy_percent", "83\n"},
        {"drm/renderD129/device/mem_info_vram_used", "3221225472\n"},
        {"drm/renderD129/device/mem_info_vram_total", "68702699520\n"},
        {"kfd/kfd/proc/900/vram_4111", "0\n"},
        {"kfd/kfd/proc/900/vram_5222", "2147483648\n"},
    };
    char *classes = scratch_new();
    g_assert_false(gpu_amd_is_present(classes));
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(classes, files[i][0], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        g_mkdir_with_parents(folder, 0700);
        g_assert_true(g_file_set_contents_full(path, files[i][1], -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    }
    g_assert_true(gpu_amd_is_present(classes));
    g_autoptr(Gpus) gpus = gpus_new();
    gpu_amd_read(gpus, classes);
    scratch_free(classes);
    g_assert_cmpint(device(gpus, 0)->percent, ==, GPU_UNKNOWN);
    const GpuShare share = gpus_share_of(gpus, 900);
    g_assert_true(share.main == device(gpus, 1) && share.count == 1 && share.memory_mb == 2048);
    g_assert_cmpstr(share.main->name, ==, "AMD Instinct MI250X");
    g_assert_true(share.main->index == 1 && share.main->percent == 83 && share.main->used_mb == 3072);
}

static void test_idle_time_ends_with_any_use(void)
{
    static const char *const percents[] = {"0", "4", "0", "5", "0", "[N/A]", "0", "0"};
    static const double idle_for[] = {0, 3, 6, 0, 0, 0, 0, 3};
    g_autoptr(Gpus) last = gpus_new();
    for (gsize i = 0; i < G_N_ELEMENTS(percents); i++) {
        g_autoptr(Gpus) before = g_steal_pointer(&last);
        g_autofree char *line = g_strdup_printf("0, GPU-aa, %s, 1, 2, H100", percents[i]);
        gpu_nvidia_parse(last = gpus_new(), line, "");
        gpus_follow(last, before, 3);
        g_assert_cmpfloat(device(last, 0)->idle_for, ==, idle_for[i]);
    }
}

static char *encoded(const Gpus *gpus)
{
    JsonWriter json = {.out = g_string_new(NULL)};
    json_object_begin(&json, NULL);
    encode_gpus(&json, gpus);
    json_object_end(&json);
    return g_string_free(json.out, FALSE);
}

static void test_whatever_is_printed_crosses_the_wire(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    for (guint round = 0; round < 2000; round++) {
        g_autofree char *first = g_strdup(devices);
        g_autofree char *second = g_strdup(processes);
        for (guint i = 0; i < round % 5; i++) {
            first[g_rand_int_range(random, 0, sizeof devices - 1)] =
                ",\n -9a"[g_rand_int_range(random, 0, 6)];
            second[g_rand_int_range(random, 0, sizeof processes - 1)] =
                ",\n -9a"[g_rand_int_range(random, 0, 6)];
        }
        g_autoptr(Gpus) gpus = gpus_new();
        gpu_nvidia_parse(gpus, first, second);
        g_autofree char *sent = encoded(gpus);
        g_autoptr(cJSON) document = cJSON_Parse(sent);
        g_autoptr(Decoder) decoder = decoder_new(1);
        g_autoptr(Gpus) heard = decode_gpus(decoder, document);
        g_autofree char *again = encoded(heard);
        g_assert_cmpstr(again, ==, sent);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gpus/nvidia", test_nvidia);
    g_test_add_func("/gpus/only-a-lost-gpu-is-a-fault", test_only_a_lost_gpu_is_a_fault);
    g_test_add_func("/gpus/amd", test_amd);
    g_test_add_func("/gpus/idle-time-ends-with-any-use", test_idle_time_ends_with_any_use);
    g_test_add_func("/gpus/whatever-is-printed-crosses-the-wire", test_whatever_is_printed_crosses_the_wire);
    return g_test_run();
}
