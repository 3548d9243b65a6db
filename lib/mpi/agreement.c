/* Errors that all ranks share. */
#include <stdarg.h>
#include <stdio.h>

#include "group.h"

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

int psam_agree_on(psa_mpi *mpi, const char *const *names, const int64_t *values, int count)
{
    enum { MOST = 12 };
    const int status = psam_agree(mpi); /* first, since a failure leaves its values wrong */
    if (status != PSA_OK)
        return status;
    int64_t least[1 + 2 * MOST] = {mpi->message_bytes};
    for (int v = 0; v < count; v++) {
        least[1 + v] = values[v];
        least[1 + MOST + v] = ~values[v];
    }
    if (!psam_note_mpi(
            mpi, MPI_Allreduce(MPI_IN_PLACE, least, 1 + 2 * MOST, MPI_INT64_T, MPI_MIN, mpi->comm)))
        return mpi->status;
    mpi->agreed_message_bytes = least[0];
    for (int v = 0; v < count; v++)
        if (least[1 + v] != ~least[1 + MOST + v])
            return psam_fail(PSA_ERROR_ARGUMENT, "%s differs between the ranks", names[v]);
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
