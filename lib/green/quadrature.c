#include "green/quadrature.h"

#include <math.h>

#include "base/numbers.h"

void psai_gauss_legendre(int count, double *nodes, double *weights)
{
    for (int i = 0; i < count; i++) {
        long double x = -cos(PSA_PI * (i + 0.75) / (count + 0.5)), slope = 1;
        for (int newton = 0; newton < 6; newton++) {
            long double value = x, before = 1;
            for (int degree = 2; degree <= count; degree++) {
                const long double next =
                    ((2 * degree - 1) * x * value - (degree - 1) * before) / degree;
                before = value;
                value = next;
            }
            slope = count * (x * value - before) / (x * x - 1);
            x -= value / slope;
        }
        nodes[i] = (double)((1 + x) / 2);
        weights[i] = (double)(1 / ((1 - x * x) * slope * slope));
    }
}
