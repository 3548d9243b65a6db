/* A z pass with SUMS ends at the spectrum. Its power, times each layer of the Green's function, is
 * that layer's energy. Every block of a launch has a running sum of its own for each. */

struct energies {
    double of[SUMS > 0 ? SUMS : 1];
};

DEVICE_FN void add_power(cplx value, GLOBAL const double *factor, const struct column_args *args,
                         struct energies *energies)
{
    const double power = value.x * value.x + value.y * value.y;
    UNROLL
    for (int s = 0; s < SUMS; s++)
        energies->of[s] += power * LOAD_SHARED(factor + s * args->layer_size);
}

#define SHARES (THREADS < 16 ? THREADS : 16)

/* The local memory has room for THREADS + SHARES doubles of each layer. */
DEVICE_FN void keep_energies(const struct energies *energies, int is_wanted, LOCAL cplx *shared,
                             GLOBAL double *sums, const struct column_args *args)
{
    LOCAL double *terms = (LOCAL double *)shared, *shares = terms + SUMS * THREADS;
    BARRIER();
    UNROLL
    for (int s = 0; s < SUMS; s++)
        terms[s * THREADS + THREAD] = energies->of[s];
    BARRIER();
    for (int k = THREAD; k < SUMS * SHARES; k += THREADS) {
        double share = 0;
        for (int i = k % SHARES; i < THREADS; i += SHARES)
            share += terms[k / SHARES * THREADS + i];
        shares[k] = share;
    }
    BARRIER();
    for (int s = THREAD; is_wanted && s < SUMS; s += THREADS) {
        double sum = 0;
        for (int i = 0; i < SHARES; i++)
            sum += shares[s * SHARES + i];
        ADD_TO(sums + s * args->layer_sums, args->sign * sum);
    }
}
