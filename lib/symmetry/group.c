#include "symmetry/group.h"

#include <stdlib.h>
#include <string.h>

#define SAME_TRANSLATION 1e-4 /* codes find their operations to within 1e-5 */
#define SAME_LENGTH 1e-4
#define LAST_DECIMAL 1e-6 /* of a translation that was printed with six */

enum {
    MAX_GIVEN = 4 * MAX_GROUP, /* a face-centred cell repeats each operation four times */
    LARGEST_ENTRY = 1000,
    TRANSLATION_STEPS = 24 /* those of the usual origins are multiples of 1/3 and 1/8 */
};

/* Sets the turn, and returns the rotation's determinant. */
static int64_t set_turn(struct operation *o)
{
    int64_t(*w)[3] = o->rotation, determinant = 0;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            o->turn[a][b] = w[(a + 1) % 3][(b + 1) % 3] * w[(a + 2) % 3][(b + 2) % 3] -
                            w[(a + 1) % 3][(b + 2) % 3] * w[(a + 2) % 3][(b + 1) % 3];
    for (int b = 0; b < 3; b++)
        determinant += w[0][b] * o->turn[0][b];
    for (int k = 0; k < 9; k++)
        o->turn[k / 3][k % 3] *= o->reverses ? -determinant : determinant;
    return determinant;
}

static void set_hash(struct operation *o)
{
    o->hash = 0;
    for (int k = 0; k < 9; k++)
        o->hash = 3 * o->hash + o->rotation[k / 3][k % 3];
}

static int read_operation(int64_t index, const int64_t *rotation, const double *translation,
                          int64_t reverses, struct operation *o)
{
    *o = (struct operation){.reverses = reverses != 0, .given = index};
    PSA_REQUIRE(reverses == 0 || reverses == 1,
                "reversals[%" PRId64 "] is %" PRId64 ": it must be 0 or 1", index, reverses);
    for (int k = 0; k < 9; k++) {
        PSA_REQUIRE(rotation[k] >= -LARGEST_ENTRY && rotation[k] <= LARGEST_ENTRY,
                    "rotation %" PRId64 " has the entry %" PRId64 ": none may pass %d", index,
                    rotation[k], LARGEST_ENTRY);
        o->rotation[k / 3][k % 3] = rotation[k];
    }
    for (int a = 0; a < 3; a++) {
        PSA_REQUIRE(is_within(translation[a], -LARGEST_ENTRY, LARGEST_ENTRY),
                    "translation %" PRId64 " has the entry %g: none may pass %d", index,
                    translation[a], LARGEST_ENTRY);
        const double exact = round(translation[a] * TRANSLATION_STEPS) / TRANSLATION_STEPS;
        o->translation[a] = fabs(translation[a] - exact) <= LAST_DECIMAL ? exact : translation[a];
    }
    set_hash(o);
    const int64_t determinant = set_turn(o);
    PSA_REQUIRE(determinant == 1 || determinant == -1,
                "rotation %" PRId64 " has the determinant %" PRId64 ": it must be 1 or -1", index,
                determinant);
    return PSA_OK;
}

/* The second, and then the first. It has no turn. */
static struct operation compose(const struct operation *first, const struct operation *second)
{
    struct operation both = {.reverses = first->reverses != second->reverses};
    for (int a = 0; a < 3; a++) {
        both.translation[a] = first->translation[a];
        for (int c = 0; c < 3; c++) {
            both.translation[a] += (double)first->rotation[a][c] * second->translation[c];
            for (int b = 0; b < 3; b++)
                both.rotation[a][b] += first->rotation[a][c] * second->rotation[c][b];
        }
    }
    set_hash(&both);
    return both;
}

/* The first that has the same rotation, and whatever else is asked for; -1 if there is none. */
enum match { ROTATION, REVERSAL = 1, TRANSLATION = 2 };

static int find(const struct operation *list, int64_t count, const struct operation *o, int match)
{
    for (int k = 0; k < count; k++) {
        bool is_same = list[k].hash == o->hash &&
                       memcmp(list[k].rotation, o->rotation, sizeof o->rotation) == 0 &&
                       (!(match & REVERSAL) || list[k].reverses == o->reverses);
        for (int a = 0; is_same && (match & TRANSLATION) && a < 3; a++)
            is_same =
                fabs(remainder(list[k].translation[a] - o->translation[a], 1)) <= SAME_TRANSLATION;
        if (is_same)
            return k;
    }
    return -1;
}

static int check_closed(const struct operation *given, int64_t count, bool has_time_reversal)
{
    for (int64_t a = 0; a < count; a++) {
        for (int64_t b = 0; b < count; b++) {
            const struct operation both = compose(&given[a], &given[b]);
            PSA_REQUIRE(
                find(given, count, &both, TRANSLATION | (has_time_reversal ? 0 : REVERSAL)) >= 0,
                "the operations are no group: %" PRId64 " after %" PRId64
                ", counted from 0, is not among them%s",
                a, b, find(given, count, &both, ROTATION) >= 0 ? ", though its rotation is" : "");
        }
    }
    return PSA_OK;
}

static void keep(struct group *group, struct operation o, bool adds_reversal)
{
    o.reverses ^= adds_reversal;
    set_hash(&o);
    set_turn(&o);
    if (group->count < MAX_GROUP && find(group->operation, group->count, &o, REVERSAL) < 0)
        group->operation[group->count++] = o;
}

static void fill_group(const struct operation *given, int64_t count, bool has_time_reversal,
                       struct group *group)
{
    group->count = 0;
    keep(group, (struct operation){.rotation = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, false);
    for (int64_t k = 0; k < count * (1 + has_time_reversal); k++)
        keep(group, given[k / (1 + has_time_reversal)], has_time_reversal && k % 2 == 1);
    for (int a = 0; a < group->count; a++) {
        for (int b = 0; b < group->count; b++) {
            const struct operation both = compose(&group->operation[a], &group->operation[b]);
            group->product[a][b] = (uint8_t)find(group->operation, group->count, &both, REVERSAL);
            if (group->product[a][b] == 0)
                group->inverse[a] = (uint8_t)b;
        }
    }
}

int psai_make_group(int64_t count, const int64_t *rotations, const double *translations,
                    const int64_t *reversals, bool has_time_reversal, struct group *group)
{
    PSA_REQUIRE(count >= 1 && count <= MAX_GIVEN, "count is %" PRId64 ": it must be 0 to %d", count,
                MAX_GIVEN);
    struct operation *given = calloc((size_t)count, sizeof *given);
    if (given == NULL)
        return PSA_OUT_OF_HOST_MEMORY("the operations");
    int status = PSA_OK;
    for (int64_t k = 0; status == PSA_OK && k < count; k++)
        status = read_operation(k, rotations + 9 * k, translations + 3 * k,
                                reversals != NULL ? reversals[k] : 0, &given[k]);
    status = status != PSA_OK ? status : check_closed(given, count, has_time_reversal);
    if (status == PSA_OK)
        fill_group(given, count, has_time_reversal, group);
    free(given);
    return status;
}

/* Of the rotation, after any inversion is taken out. It starts from the largest component. */
static void set_spin(struct operation *o)
{
    double(*r)[3] = o->cartesian, products[4][4], sign = 0, trace = 0;
    for (int a = 0; a < 3; a++)
        sign += r[0][a] *
                (r[1][(a + 1) % 3] * r[2][(a + 2) % 3] - r[1][(a + 2) % 3] * r[2][(a + 1) % 3]);
    sign = copysign(1, sign);
    for (int a = 0; a < 3; a++)
        trace += sign * r[a][a];
    products[0][0] = 1 + trace;
    int largest = 0;
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        products[1 + a][1 + a] = 1 + 2 * sign * r[a][a] - trace;
        products[0][1 + a] = products[1 + a][0] = sign * (r[c][b] - r[b][c]);
        products[1 + b][1 + c] = products[1 + c][1 + b] = sign * (r[c][b] + r[b][c]);
        largest = products[1 + a][1 + a] > products[largest][largest] ? 1 + a : largest;
    }
    const double *row = products[largest], norm = sqrt(row[0] * row[0] + dot3(row + 1, row + 1));
    for (int k = 0; k < 4; k++)
        o->spin[k] = row[k] / norm;
}

static int fit_cell(struct operation *o, const struct cell *cell)
{
    memset(o->cartesian, 0, sizeof o->cartesian);
    for (int k = 0; k < 81; k++) {
        const int i = k / 27, j = k / 9 % 3, a = k / 3 % 3, b = k % 3;
        o->cartesian[i][j] +=
            cell->vector[a][i] * (double)o->rotation[a][b] * cell->reciprocal[b][j] / (2 * PSA_PI);
    }
    for (int k = 0; k < 9; k++) {
        const double miss = fabs(dot3(o->cartesian[k / 3], o->cartesian[k % 3]) - (k / 3 == k % 3));
        PSA_REQUIRE(
            miss <= SAME_LENGTH,
            "rotation %" PRId64 " does not fit the cell: it changes lengths or angles by "
            "%.2g. Each rotation is given by rows, and acts on positions in lattice vectors",
            o->given, miss);
    }
    set_spin(o);
    return PSA_OK;
}

int psai_fit_group(struct group *group, const struct cell *cell, const int64_t mesh[3])
{
    for (struct operation *o = group->operation; o < group->operation + group->count; o++) {
        if (cell != NULL)
            PSA_TRY(fit_cell(o, cell));
        for (int k = 0; k < 9; k++)
            PSA_REQUIRE(o->turn[k / 3][k % 3] * mesh[k / 3] % mesh[k % 3] == 0,
                        "rotation %" PRId64 " does not fit the mesh of %" PRId64 " x %" PRId64
                        " x %" PRId64 ": leave out those that turn it into another",
                        o->given, mesh[0], mesh[1], mesh[2]);
    }
    return PSA_OK;
}

void psai_symmetrise_tensor(const struct group *group, double tensor[9])
{
    double mean[9] = {0};
    for (const struct operation *o = group->operation; o < group->operation + group->count; o++)
        for (int k = 0; k < 81; k++)
            mean[k / 9] += o->cartesian[k / 27][k / 3 % 3] * o->cartesian[k / 9 % 3][k % 3] *
                           tensor[k % 9] / group->count;
    memcpy(tensor, mean, sizeof mean);
}
