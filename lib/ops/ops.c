#include "ops/ops.h"

int psai_pointwise(psa_context *context, const struct pointwise_job *job)
{
    return (runs_kernels(context) ? psai_gpu_pointwise : psai_cpu_pointwise)(context, job);
}

int psai_grid_op(psa_context *context, const struct grid_job *job)
{
    return runs_kernels(context) ? psai_gpu_grid_op(context, job)
                                 : psai_cpu_grid_op(context->facts.threads, job);
}

int psai_green_fill(psa_context *context, const struct green_recipe *recipe, psa_address tables,
                    psa_address values)
{
    return (runs_kernels(context) ? psai_gpu_green_fill : psai_cpu_green_fill)(context, recipe,
                                                                               tables, values);
}

int psai_measure(psa_context *context, psa_address values, struct measure_args runs,
                 psa_address magnitudes)
{
    return PSA_SPAN(context, "measure",
                    (runs_kernels(context) ? psai_gpu_measure
                                           : psai_cpu_measure)(context, values, runs, magnitudes));
}

int psai_sum(psa_context *context, psa_address values, int64_t count, psa_address sum)
{
    return psai_pointwise(context,
                          &(struct pointwise_job){POINTWISE_sum, count, {values}, .sum = sum});
}

int psai_dot(psa_context *context, int64_t count, psa_address x, psa_address y, double *sum)
{
    *sum = 0;
    if (count == 0)
        return PSA_OK;
    PSA_TRY(psai_pointwise(
        context, &(struct pointwise_job){POINTWISE_dot, count, {x, y}, .sum = context->scalars}));
    return psai_download(context, sum, context->scalars, REAL_BYTES);
}

int psai_combine(psa_context *context, int64_t count, double a, psa_address x, double b,
                 psa_address y, psa_address result)
{
    const struct pointwise_job job = {b == 0 ? POINTWISE_scale : POINTWISE_combine,
                                      count,
                                      {result, x, b == 0 ? 0 : y},
                                      .a = a,
                                      .b = b};
    return psai_pointwise(context, &job);
}

/* Checks one array of a box copy; gives its strides, and the doubles that the box spans in it. */
static int check_box(psa_context *context, const char *name, psa_address address,
                     const int64_t shape[3], const int64_t lengths[2], int64_t strides[2],
                     int64_t *span)
{
    for (int a = 0; a < 2; a++)
        PSA_REQUIRE(lengths[a] >= shape[a],
                    "%s_lengths[%d] is %" PRId64 ", less than the shape's %" PRId64, name, a,
                    lengths[a], shape[a]);
    PSA_REQUIRE((double)lengths[0] * (double)lengths[1] * (double)shape[2] < 0x1p53,
                "%s_lengths and shape make more than 2^53 elements", name);
    strides[0] = lengths[0];
    strides[1] = lengths[0] * lengths[1];
    *span = shape[0] + strides[0] * (shape[1] - 1) + strides[1] * (shape[2] - 1);
    return psai_check_doubles(context, name, address, *span);
}

int psa_memory_copy_box(psa_context *context, const int64_t *shape, psa_address to,
                        const int64_t *to_lengths, psa_address from, const int64_t *from_lengths)
{
    PSA_TRY(psai_handle_check(context, HANDLE_CONTEXT));
    PSA_REQUIRE_POINTER(shape);
    PSA_REQUIRE_POINTER(to_lengths);
    PSA_REQUIRE_POINTER(from_lengths);
    struct grid_job job = {.op = GRID_copy_box, .to = to, .from = from};
    for (int a = 0; a < 3; a++) {
        PSA_REQUIRE(shape[a] > 0, "shape[%d] is %" PRId64 ": it must be positive", a, shape[a]);
        job.args.outputs[a] = shape[a];
    }
    int64_t to_span = 0, from_span = 0;
    PSA_TRY(check_box(context, "to", to, shape, to_lengths, job.args.to_strides, &to_span));
    PSA_TRY(
        check_box(context, "from", from, shape, from_lengths, job.args.from_strides, &from_span));
    PSA_REQUIRE(!ranges_overlap(to, to_span * REAL_BYTES, from, from_span * REAL_BYTES),
                "to and from overlap");
    return psai_grid_op(context, &job);
}
