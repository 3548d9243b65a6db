/* An operation takes an orbital psi(x) to U psi(rotation^-1 (x - translation)), where U turns a
 * spinor. Time reversal then conjugates it, and takes a spinor (a, b) to (b*, -a*). The phase that
 * a k-point's waves have in common is left out, since no density has it. */
#include "symmetry/group.h"

void psai_turn_k(const struct operation *operation, const double k[3], double turned[3])
{
    for (int a = 0; a < 3; a++) {
        const int64_t *row = operation->turn[a];
        turned[a] = (double)row[0] * k[0] + (double)row[1] * k[1] + (double)row[2] * k[2];
    }
}

void psai_turn_miller(const struct operation *operation, const int64_t *miller, int64_t *turned)
{
    for (int a = 0; a < 3; a++) {
        const int64_t *row = operation->turn[a];
        turned[a] = row[0] * miller[0] + row[1] * miller[1] + row[2] * miller[2];
    }
}

/* One wave's part of the operation, as a matrix that acts after any conjugation. */
static void matrix_of(const struct operation *o, const int64_t *miller, int64_t components,
                      double matrix[2][2][2])
{
    int64_t turned[3];
    psai_turn_miller(o, miller, turned);
    const double turns = dot3(o->translation, (const double[]){(double)turned[0], (double)turned[1],
                                                               (double)turned[2]}),
                 angle = -2 * PSA_PI * (turns - round(turns)), re = angle != 0 ? cos(angle) : 1,
                 im = angle != 0 ? sin(angle) : 0, *q = o->spin;
    const double unit[2][2][2] = {{{1, 0}}},
                 spin[2][2][2] = {{{q[0], -q[3]}, {-q[2], -q[1]}}, {{q[2], -q[1]}, {q[0], q[3]}}};
    for (int k = 0; k < components * components; k++) {
        /* U commutes with time reversal, whose matrix only moves its columns. */
        const int row = k / 2, column = k % 2;
        const bool moves = o->reverses && components > 1;
        const double *u = components > 1 ? spin[row][column ^ moves] : unit[0][0],
                     sign = moves && column == 0 ? -1 : 1;
        matrix[row][column][0] = sign * (u[0] * re - u[1] * im);
        matrix[row][column][1] = sign * (u[0] * im + u[1] * re);
    }
}

void psai_apply_operation(const struct operation *operation, const int64_t *miller,
                          const int64_t *places, struct bands from, double (*to)[2])
{
    const double sign = operation->reverses ? -1 : 1;
    for (int64_t w = 0; w < from.waves; w++) {
        double m[2][2][2] = {{{0}}};
        matrix_of(operation, miller != NULL ? miller + 3 * w : (const int64_t[3]){0},
                  from.components, m);
        for (int64_t first = 0; first < from.count * from.components; first += from.components) {
            for (int64_t row = 0; row < from.components; row++) {
                double *sum = to[(first + row) * from.waves + (places != NULL ? places[w] : w)];
                sum[0] = sum[1] = 0;
                for (int64_t c = 0; c < from.components; c++) {
                    const double *value = from.values[(first + c) * from.waves + w];
                    sum[0] += m[row][c][0] * value[0] - sign * m[row][c][1] * value[1];
                    sum[1] += m[row][c][1] * value[0] + sign * m[row][c][0] * value[1];
                }
            }
        }
    }
}

void psai_add_turned_back(const struct operation *operation, const int64_t *miller,
                          double (*image)[2], struct bands to)
{
    const double sign = operation->reverses ? -1 : 1;
    for (int64_t w = 0; w < to.waves; w++) {
        double m[2][2][2] = {{{0}}};
        matrix_of(operation, miller != NULL ? miller + 3 * w : (const int64_t[3]){0}, to.components,
                  m);
        for (int64_t first = 0; first < to.count * to.components; first += to.components) {
            for (int64_t row = 0; row < to.components; row++) {
                const double *value = image[(first + row) * to.waves + w];
                for (int64_t c = 0; c < to.components; c++) {
                    double *sum = to.values[(first + c) * to.waves + w];
                    sum[0] += m[row][c][0] * value[0] + m[row][c][1] * value[1];
                    sum[1] += sign * (m[row][c][0] * value[1] - m[row][c][1] * value[0]);
                }
            }
        }
    }
}
