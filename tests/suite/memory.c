/* Memory and transfers. */
#include "harness.h"

CASE(TINY, memory_round_trip_at_odd_offsets)
{
    double *expected = random_array(1001);
    const double *patch = random_array(77);
    const psa_address array = on_device(expected, 1001);
    OK(psa_memory_upload(context, array + 8 * 3, patch, 8 * 77));
    memcpy(expected + 3, patch, 8 * 77);
    OK(psa_memory_copy(context, array + 8 * 501, array + 8 * 2, 8 * 99));
    memcpy(expected + 501, expected + 2, 8 * 99);
    OK(psa_memory_set(context, array + 8 * 901 + 3, 0x3f, 21));
    memset((char *)(expected + 901) + 3, 0x3f, 21);
    CLOSE(from_device(array, 1001), expected, 1001, 0);
    CLOSE(from_device(array + 8 * 999, 2), expected + 999, 2, 0);
}

CASE(TINY, memory_pinned_and_asynchronous)
{
    void *pinned = NULL;
    const double *values = random_array(300);
    const psa_address array = device_array(300);
    OK(psa_memory_allocate_pinned(context, 8 * 600, "staging", &pinned));
    memcpy(pinned, values, 8 * 300);
    OK(psa_memory_upload_async(context, array, pinned, 8 * 300));
    OK(psa_memory_download_async(context, (double *)pinned + 300, array, 8 * 300));
    OK(psa_context_synchronize(context));
    CLOSE((double *)pinned + 300, values, 300, 0);
    if (context_int("pinned_addresses")) {
        OK(psa_stage_combine(context, 300, 2, array, 0, 0, (psa_address)(intptr_t)pinned));
        OK(psa_context_synchronize(context));
        NEAR(((double *)pinned)[299], 2 * values[299], 0);
    }
    OK(psa_memory_free_pinned(context, pinned));
}

CASE(TINY, memory_is_counted_by_label)
{
    psa_context *own = new_context("");
    psa_address a = 0, b = 0, none = 1;
    int64_t live = 0, peak = 0, index = 0;
    OK(psa_memory_allocate(own, 800, "orbitals", &a));
    OK(psa_memory_allocate(own, 80, "orbitals", &b));
    OK(psa_memory_allocate(own, 0, "orbitals", &none));
    OK(psa_memory_free(own, a));
    OK(psa_memory_free(own, none));
    OK(psa_memory_usage(own, "orbitals", &live, &peak));
    EXPECT(none == 0 && live == 80 && peak == 880);
    EXPECT(live_bytes(own, NULL) == 80 + live_bytes(own, "psa:scalars"));
    EXPECT(live_bytes(own, "never used") == 0);
    char label[64];
    do
        OK(psa_memory_label(own, index++, label, sizeof label));
    while (label[0] != '\0' && strcmp(label, "orbitals") != 0);
    EXPECT(label[0] != '\0');
    OK(psa_memory_label(own, index, label, sizeof label));
    EXPECT(label[0] == '\0');
}

CASE(TINY, memory_box_copy)
{
    const int64_t shape[3] = {3, 4, 2}, to_lengths[2] = {7, 5}, from_lengths[2] = {4, 6};
    const double *source = random_array(48);
    double *expected = random_array(70);
    const psa_address to = on_device(expected, 70);
    OK(psa_memory_copy_box(context, shape, to, to_lengths, on_device(source, 48), from_lengths));
    for (int i = 0; i < 24; i++)
        expected[i % 3 + 7 * (i / 3 % 4 + 5 * (i / 12))] =
            source[i % 3 + 4 * (i / 3 % 4 + 6 * (i / 12))];
    CLOSE(from_device(to, 70), expected, 70, 0);
}

/* Odd sizes and places, from under one pinned buffer to more than all of them. */
CASE(QUICK, copies_of_large_ordinary_arrays)
{
    enum { MOST = 7000003 };
    const char *source = (const char *)random_array(MOST);
    const psa_address array = device_array(MOST);
    for (int64_t bytes = (1 << 20) - 1; bytes < 8 * MOST - 16; bytes = 7 * bytes + 2) {
        char *back = (char *)zeros(bytes / 8 + 2);
        note("%" PRId64 " bytes", bytes);
        OK(psa_memory_set(context, array, 1, bytes + 16));
        OK(psa_memory_upload_async(context, array + 8, source + 3, bytes));
        OK(psa_memory_download(context, back, array, bytes + 9));
        EXPECT(back[7] == 1 && back[bytes + 8] == 1 && back[bytes + 9] == 0);
        EXPECT(memcmp(back + 8, source + 3, (size_t)bytes) == 0);
    }
}

CASE(QUICK, fill_of_two_gibibytes)
{
    const int64_t count = (INT64_C(1) << 28) + 5;
    if (!context_int("is_gpu") || context_int("free_bytes") < 32 * count)
        skip("it is for a GPU with room to spare");
    const psa_address array = device_array(count);
    OK(psa_memory_set(context, array, 0, 8 * count));
    for (int64_t at = 0; at < count; at += count / 4)
        EXPECT(*from_device(array + 8 * at, 1) == 0);
    OK(psa_memory_set(context, array + 8 * (count - 2), 0xff, 8));
    const double *end = from_device(array + 8 * (count - 3), 3);
    EXPECT(end[0] == 0 && isnan(end[1]) && end[2] == 0);
}
