/* The steps between whole-axis transforms, for the vendor and general routes. Each axis gets a
 * layout in which it is one batch, without the rows that are all padding:
 *
 *     x  [line][Lx], a line being a complex row or two real ones
 *     y  [Ly][nz][width]
 *     z  [Lz][Ly][width] */

/* Where the real and imaginary parts of a line's point x are in the host's array; -1 if nowhere. */
DEVICE_FN i64 real_part_at(const struct axes_args *args, i64 line, i64 x)
{
    return args->is_complex ? 2 * (line * args->n[0] + x) : 2 * line * args->n[0] + x;
}

DEVICE_FN i64 imaginary_part_at(const struct axes_args *args, i64 line, i64 x)
{
    if (args->is_complex)
        return real_part_at(args, line, x) + 1;
    return 2 * line + 1 < args->n[1] * args->n[2] ? real_part_at(args, line, x) + args->n[0] : -1;
}

/* Remainders are written with %, since NVRTC 12.0 to 12.6 never ends on i - line * length. */
KERNEL load_lines(ARRAY(cplx, to), ARRAY(const double, rho), struct axes_args args)
{
    BIND(to), BIND(rho);
    EACH_ELEMENT (i, args.lines * args.length[0]) {
        const i64 line = i / args.length[0], x = i % args.length[0];
        const i64 imaginary = imaginary_part_at(&args, line, x);
        to[i] = x < args.n[0] ? make_cplx(rho[real_part_at(&args, line, x)],
                                          imaginary >= 0 ? rho[imaginary] : 0)
                              : make_cplx(0, 0);
    }
}

KERNEL x_to_y(ARRAY(cplx, to), ARRAY(const cplx, from), struct axes_args args)
{
    BIND(to), BIND(from);
    EACH_ELEMENT (i, args.length[1] * args.n[2] * args.width) {
        const i64 k = i % args.width, y = i / args.width / args.n[2];
        const i64 row = i / args.width % args.n[2] * args.n[1] + y;
        if (y >= args.n[1]) {
            to[i] = make_cplx(0, 0);
        } else if (args.is_complex) {
            to[i] = from[row * args.length[0] + k];
        } else {
            GLOBAL const cplx *line = from + row / 2 * args.length[0];
            const cplx a = line[k], b = line[k > 0 ? args.length[0] - k : 0];
            to[i] = row % 2 == 0 ? first_of_packed(a, b) : second_of_packed(a, b);
        }
    }
}

KERNEL y_to_z(ARRAY(cplx, to), ARRAY(const cplx, from), struct axes_args args)
{
    BIND(to), BIND(from);
    EACH_ELEMENT (i, args.length[2] * args.length[1] * args.width) {
        const i64 row = i / args.width, z = row / args.length[1], y = row - z * args.length[1];
        to[i] = z < args.n[2] ? from[(y * args.n[2] + z - row) * args.width + i] : make_cplx(0, 0);
    }
}

KERNEL multiply(ARRAY(cplx, values), ARRAY(const double, green), struct axes_args args)
{
    BIND(values), BIND(green);
    EACH_ELEMENT (i, args.length[2] * args.length[1] * args.width) {
        const i64 row = i / args.width, kx = i % args.width;
        const i64 kz = row / args.length[1], ky = row - kz * args.length[1];
        double factor =
            green[green_index(green_line_at(&args.green, kx, ky), (int)kz, (int)args.length[2])];
        cplx v = values[i];
        if (args.differentiate) {
            factor *= args.slope[0] * signed_frequency((int)kx, (int)args.length[0]) +
                      args.slope[1] * signed_frequency((int)ky, (int)args.length[1]) +
                      args.slope[2] * signed_frequency((int)kz, (int)args.length[2]);
            v = make_cplx(v.y, -v.x);
        }
        values[i] = make_cplx(factor * v.x, factor * v.y);
    }
}

KERNEL z_to_y(ARRAY(cplx, to), ARRAY(const cplx, from), struct axes_args args)
{
    BIND(to), BIND(from);
    EACH_ELEMENT (i, args.length[1] * args.n[2] * args.width) {
        const i64 row = i / args.width, y = row / args.n[2], z = row - y * args.n[2];
        to[i] = from[(z * args.length[1] + y - row) * args.width + i];
    }
}

DEVICE_FN cplx row_value(GLOBAL const cplx *from, const struct axes_args *args, i64 row, i64 k)
{
    const i64 z = row / args->n[1], y = row - z * args->n[1];
    return z < args->n[2] ? from[(y * args->n[2] + z) * args->width + k] : make_cplx(0, 0);
}

KERNEL y_to_x(ARRAY(cplx, to), ARRAY(const cplx, from), struct axes_args args)
{
    BIND(to), BIND(from);
    EACH_ELEMENT (i, args.lines * args.length[0]) {
        const i64 line = i / args.length[0], k = i % args.length[0];
        const i64 kept = k < args.width ? k : args.length[0] - k;
        to[i] = args.is_complex ? row_value(from, &args, line, k)
                                : pack(row_value(from, &args, 2 * line, kept),
                                       row_value(from, &args, 2 * line + 1, kept), k >= args.width);
    }
}

KERNEL store_lines(ARRAY(double, potential), ARRAY(const cplx, from), ARRAY(const double, rho),
                   ARRAY(double, sums), struct axes_args args)
{
    SHARED(double, scratch, THREADS + BLOCK_SUM_SHARES);
    BIND(potential), BIND(from), BIND(rho), BIND(sums);
    double sum = 0;
    EACH_ELEMENT (i, args.lines * args.n[0]) {
        const i64 line = i / args.n[0], x = i % args.n[0];
        const i64 at = real_part_at(&args, line, x), imaginary = imaginary_part_at(&args, line, x);
        const cplx v = from[line * args.length[0] + x];
        if (args.wants_sum)
            sum += v.x * rho[at] + (imaginary >= 0 ? v.y * rho[imaginary] : 0);
        potential[at] = v.x;
        if (imaginary >= 0)
            potential[imaginary] = v.y;
    }
    sum = block_sum(sum, scratch, BLOCK_SUM_SHARES);
    if (args.wants_sum && THREAD == 0)
        sums[BLOCK_X] = sum;
}
