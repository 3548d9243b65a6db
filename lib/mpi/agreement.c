/* Errors that all ranks share. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "group.h"

/* Ranks may come to one cell by sums in different orders. The second is for a cosine of 0. */
#define RELATIVE_LEEWAY 1e-11
#define ABSOLUTE_LEEWAY 1e-14

int psam_fail(int status, const char *format, ...)
{
    char message[2 * MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    psa_error_report(status, message);
    return status;
}

bool psam_note(psa_mpi *mpi, int status)
{
    if (mpi->status == PSA_OK && status != PSA_OK) {
        mpi->status = status;
        psa_error_message(mpi->message, sizeof mpi->message);
    }
    return mpi->status == PSA_OK;
}

bool psam_note_mpi(psa_mpi *mpi, int code)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    if (code == MPI_SUCCESS)
        return true;
    MPI_Error_string(code, text, &(int){0});
    return psam_note(mpi, psam_fail(PSA_ERROR_DEVICE, "MPI: %s", text));
}

int psam_agree(psa_mpi *mpi)
{
    int first = mpi->status != PSA_OK ? mpi->rank : mpi->ranks;
    if (!psam_note_mpi(mpi, MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, mpi->comm)))
        return psam_fail(mpi->status, "%s", mpi->message);
    if (first == mpi->ranks)
        return PSA_OK;
    MPI_Bcast(&mpi->status, 1, MPI_INT, first, mpi->comm);
    MPI_Bcast(mpi->message, MESSAGE_SIZE, MPI_CHAR, first, mpi->comm);
    return psam_fail(mpi->status, "rank %d: %s", first, mpi->message);
}

void psam_claim(struct claims *claims, const char *name, double value)
{
    claims->names[claims->count] = name;
    claims->values[claims->count++] = value;
}

void psam_claim_plan(psa_mpi *mpi, struct claims *claims, psa_plan *plan, bool with_padding)
{
    static const char *const properties[][2] = {{"n_x", "n[0]"},
                                                {"n_y", "n[1]"},
                                                {"n_z", "n[2]"},
                                                {"periodic_x", "periodic[0]"},
                                                {"periodic_y", "periodic[1]"},
                                                {"periodic_z", "periodic[2]"},
                                                {"padded_x", "padded_x"},
                                                {"padded_y", "padded_y"},
                                                {"padded_z", "padded_z"}};
    for (int p = 0; p < (with_padding ? 9 : 6); p++)
        psam_claim(claims, properties[p][1], (double)psam_plan_int(mpi, plan, properties[p][0]));
}

void psam_claim_green(psa_mpi *mpi, struct claims *claims, const psa_green *green)
{
#define OF_GREEN(name) "the Green's function's " #name
    static const char *const names[] = {
        OF_GREEN(length_a),       OF_GREEN(length_b),    OF_GREEN(length_c),
        OF_GREEN(cosine_bc),      OF_GREEN(cosine_ac),   OF_GREEN(cosine_ab),
        OF_GREEN(volume_element), OF_GREEN(alpha),       OF_GREEN(screening),
        OF_GREEN(beta),           OF_GREEN(omega),       OF_GREEN(cutoff),
        OF_GREEN(at_zero),        OF_GREEN(array_sum),   OF_GREEN(gamma),
        OF_GREEN(exponent),       OF_GREEN(pair_cutoff), OF_GREEN(extrapolation),
        OF_GREEN(mesh_x),         OF_GREEN(mesh_y),      OF_GREEN(mesh_z),
        OF_GREEN(shift_x),        OF_GREEN(shift_y),     OF_GREEN(shift_z)};
    for (size_t p = 0; p < sizeof names / sizeof *names; p++) {
        double value = 0;
        (void)STEP(mpi, psa_green_get_real(green, strrchr(names[p], ' ') + 1, &value));
        psam_claim(claims, names[p], value);
    }
}

int psam_agree_on(psa_mpi *mpi, const struct claims *claims)
{
    const int status = psam_agree(mpi); /* first, since a failure leaves its values wrong */
    if (status != PSA_OK)
        return status;
    double least[1 + 2 * MAX_CLAIMS] = {(double)mpi->message_bytes};
    for (int v = 0; v < claims->count; v++) {
        least[1 + v] = claims->values[v];
        least[1 + MAX_CLAIMS + v] = -claims->values[v];
    }
    if (!psam_note_mpi(mpi, MPI_Allreduce(MPI_IN_PLACE, least, 1 + 2 * MAX_CLAIMS, MPI_DOUBLE,
                                          MPI_MIN, mpi->comm)))
        return mpi->status;
    mpi->agreed_message_bytes = (int64_t)least[0];
    for (int v = 0; v < claims->count; v++) {
        const double low = least[1 + v], high = -least[1 + MAX_CLAIMS + v];
        if (high - low > RELATIVE_LEEWAY * fabs(high) + ABSOLUTE_LEEWAY)
            return psam_fail(PSA_ERROR_ARGUMENT,
                             "%s differs between the ranks: from %.12g to %.12g", claims->names[v],
                             low, high);
    }
    return PSA_OK;
}

void psam_gather_counts(psa_mpi *mpi, int64_t own)
{
    psam_note_mpi(mpi, MPI_Allgather(&own, 1, MPI_INT64_T, mpi->counts, 1, MPI_INT64_T, mpi->comm));
}

int psam_finish(psa_mpi *mpi, double own, double *total)
{
    psam_note(mpi, psa_context_synchronize(mpi->context));
    psam_note_mpi(mpi, MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, mpi->comm));
    const int status = psam_agree(mpi);
    if (status == PSA_OK && total != NULL)
        *total = own;
    return status;
}

int psa_mpi_agree(psa_mpi *mpi, int64_t status)
{
    const int begun = psam_begin(mpi);
    if (begun != PSA_OK)
        return begun;
    psam_note(mpi, status >= 0 && status <= INT32_MAX
                       ? (int)status
                       : psam_fail(PSA_ERROR_ARGUMENT, "status is %" PRId64, status));
    return psam_agree(mpi);
}
