/* Single precision has a narrow range, so what goes into a transform is divided by its magnitude:
 * the power of two at or below its largest value. That changes no digit. Host and device code. */
#ifndef PSA_OPS_MAGNITUDE_INC_H
#define PSA_OPS_MAGNITUDE_INC_H

#define LEAST_MAGNITUDE 2.2250738585072014e-308 /* 2^-1022 */

union double_bits {
    double value;
    i64 bits;
};

/* Both it and its reciprocal are normal doubles. */
DEVICE_FN double magnitude_of(double largest)
{
    union double_bits number;
    number.value = fmin(fmax(largest, LEAST_MAGNITUDE), 1 / LEAST_MAGNITUDE);
    number.bits = number.bits >> 52 << 52;
    return number.value;
}

/* 1 / magnitude, which a division would take dozens of instructions for. */
DEVICE_FN double one_over(double magnitude)
{
    union double_bits number;
    number.value = magnitude;
    number.bits = ((i64)2046 << 52) - number.bits;
    return number.value;
}

/* Each of `count` runs of `length` doubles, `stride` apart, has a magnitude. */
struct measure_args {
    i64 count, length, stride;
};

#endif
