/* Small forward DFTs, in place, on values that the compiler keeps in registers.
 * Made by `make generate`, from tools/generate/templates/butterflies.h.in. */
#ifndef PSA_ROUTES_CPU_PASSES_BUTTERFLIES_H
#define PSA_ROUTES_CPU_PASSES_BUTTERFLIES_H

#include "routes/cpu/passes/vectors.h"

// clang-format off
enum { MAX_CPU_RADIX = 9 };
#define RADICES(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)

DEVICE_FN void dft_1(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    v[0] = make_cplx(t1, t2);
}

DEVICE_FN void dft_2(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = t1 + t3;
    const real t6 = t2 + t4;
    const real t7 = t1 - t3;
    const real t8 = t2 - t4;
    v[0] = make_cplx(t5, t6);
    v[1] = make_cplx(t7, t8);
}

DEVICE_FN void dft_3(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = t3 + t5;
    const real t8 = t4 + t6;
    const real t9 = t3 - t5;
    const real t10 = t4 - t6;
    const real t11 = t1 + t7;
    const real t12 = t2 + t8;
    const real t13 = t1 - 0x10000000000000p-53 * t7;
    const real t14 = t2 - 0x10000000000000p-53 * t8;
    const real t15 = 0x1bb67ae8584caap-53 * t10;
    const real t16 = - 0x1bb67ae8584caap-53 * t9;
    const real t17 = t13 + t15;
    const real t18 = t14 + t16;
    const real t19 = t13 - t15;
    const real t20 = t14 - t16;
    v[0] = make_cplx(t11, t12);
    v[1] = make_cplx(t17, t18);
    v[2] = make_cplx(t19, t20);
}

DEVICE_FN void dft_4(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = v[3].x, t8 = v[3].y;
    const real t9 = t1 + t5;
    const real t10 = t2 + t6;
    const real t11 = t1 - t5;
    const real t12 = t2 - t6;
    const real t13 = t3 + t7;
    const real t14 = t4 + t8;
    const real t15 = t3 - t7;
    const real t16 = t4 - t8;
    const real t17 = t9 + t13;
    const real t18 = t10 + t14;
    const real t19 = t9 - t13;
    const real t20 = t10 - t14;
    const real t21 = t11 + t16;
    const real t22 = t12 - t15;
    const real t23 = t11 - t16;
    const real t24 = t12 + t15;
    v[0] = make_cplx(t17, t18);
    v[1] = make_cplx(t21, t22);
    v[2] = make_cplx(t19, t20);
    v[3] = make_cplx(t23, t24);
}

DEVICE_FN void dft_5(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = v[3].x, t8 = v[3].y;
    const real t9 = v[4].x, t10 = v[4].y;
    const real t11 = t3 + t9;
    const real t12 = t4 + t10;
    const real t13 = t3 - t9;
    const real t14 = t4 - t10;
    const real t15 = t5 + t7;
    const real t16 = t6 + t8;
    const real t17 = t5 - t7;
    const real t18 = t6 - t8;
    const real t19 = t1 + t11 + t15;
    const real t20 = t2 + t12 + t16;
    const real t21 = t1 + 0x13c6ef372fe950p-54 * t11 - 0x19e3779b97f4a8p-53 * t15;
    const real t22 = t2 + 0x13c6ef372fe950p-54 * t12 - 0x19e3779b97f4a8p-53 * t16;
    const real t23 = 0x1e6f0e134454ffp-53 * t14 + 0x12cf2304755a5ep-53 * t18;
    const real t24 = - 0x1e6f0e134454ffp-53 * t13 - 0x12cf2304755a5ep-53 * t17;
    const real t25 = t21 + t23;
    const real t26 = t22 + t24;
    const real t27 = t21 - t23;
    const real t28 = t22 - t24;
    const real t29 = t1 - 0x19e3779b97f4a8p-53 * t11 + 0x13c6ef372fe950p-54 * t15;
    const real t30 = t2 - 0x19e3779b97f4a8p-53 * t12 + 0x13c6ef372fe950p-54 * t16;
    const real t31 = 0x12cf2304755a5ep-53 * t14 - 0x1e6f0e134454ffp-53 * t18;
    const real t32 = - 0x12cf2304755a5ep-53 * t13 + 0x1e6f0e134454ffp-53 * t17;
    const real t33 = t29 + t31;
    const real t34 = t30 + t32;
    const real t35 = t29 - t31;
    const real t36 = t30 - t32;
    v[0] = make_cplx(t19, t20);
    v[1] = make_cplx(t25, t26);
    v[2] = make_cplx(t33, t34);
    v[3] = make_cplx(t35, t36);
    v[4] = make_cplx(t27, t28);
}

DEVICE_FN void dft_6(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = v[3].x, t8 = v[3].y;
    const real t9 = v[4].x, t10 = v[4].y;
    const real t11 = v[5].x, t12 = v[5].y;
    const real t13 = t1 + t7;
    const real t14 = t2 + t8;
    const real t15 = t1 - t7;
    const real t16 = t2 - t8;
    const real t17 = t5 + t11;
    const real t18 = t6 + t12;
    const real t19 = t5 - t11;
    const real t20 = t6 - t12;
    const real t21 = t9 + t3;
    const real t22 = t10 + t4;
    const real t23 = t9 - t3;
    const real t24 = t10 - t4;
    const real t25 = t17 + t21;
    const real t26 = t18 + t22;
    const real t27 = t17 - t21;
    const real t28 = t18 - t22;
    const real t29 = t13 + t25;
    const real t30 = t14 + t26;
    const real t31 = t13 - 0x10000000000000p-53 * t25;
    const real t32 = t14 - 0x10000000000000p-53 * t26;
    const real t33 = 0x1bb67ae8584caap-53 * t28;
    const real t34 = - 0x1bb67ae8584caap-53 * t27;
    const real t35 = t31 + t33;
    const real t36 = t32 + t34;
    const real t37 = t31 - t33;
    const real t38 = t32 - t34;
    const real t39 = t19 + t23;
    const real t40 = t20 + t24;
    const real t41 = t19 - t23;
    const real t42 = t20 - t24;
    const real t43 = t15 + t39;
    const real t44 = t16 + t40;
    const real t45 = t15 - 0x10000000000000p-53 * t39;
    const real t46 = t16 - 0x10000000000000p-53 * t40;
    const real t47 = 0x1bb67ae8584caap-53 * t42;
    const real t48 = - 0x1bb67ae8584caap-53 * t41;
    const real t49 = t45 + t47;
    const real t50 = t46 + t48;
    const real t51 = t45 - t47;
    const real t52 = t46 - t48;
    v[0] = make_cplx(t29, t30);
    v[1] = make_cplx(t49, t50);
    v[2] = make_cplx(t37, t38);
    v[3] = make_cplx(t43, t44);
    v[4] = make_cplx(t35, t36);
    v[5] = make_cplx(t51, t52);
}

DEVICE_FN void dft_7(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = v[3].x, t8 = v[3].y;
    const real t9 = v[4].x, t10 = v[4].y;
    const real t11 = v[5].x, t12 = v[5].y;
    const real t13 = v[6].x, t14 = v[6].y;
    const real t15 = t3 + t13;
    const real t16 = t4 + t14;
    const real t17 = t3 - t13;
    const real t18 = t4 - t14;
    const real t19 = t5 + t11;
    const real t20 = t6 + t12;
    const real t21 = t5 - t11;
    const real t22 = t6 - t12;
    const real t23 = t7 + t9;
    const real t24 = t8 + t10;
    const real t25 = t7 - t9;
    const real t26 = t8 - t10;
    const real t27 = t1 + t15 + t19 + t23;
    const real t28 = t2 + t16 + t20 + t24;
    const real t29 = t1 + 0x13f3a0e28bedd1p-53 * t15 - 0x1c7b90e3024582p-55 * t19 - 0x1cd4bca9cb5c71p-53 * t23;
    const real t30 = t2 + 0x13f3a0e28bedd1p-53 * t16 - 0x1c7b90e3024582p-55 * t20 - 0x1cd4bca9cb5c71p-53 * t24;
    const real t31 = 0x1904c37505de4bp-53 * t18 + 0x1f329c0558e969p-53 * t22 + 0x1bc4c04d71abc1p-54 * t26;
    const real t32 = - 0x1904c37505de4bp-53 * t17 - 0x1f329c0558e969p-53 * t21 - 0x1bc4c04d71abc1p-54 * t25;
    const real t33 = t29 + t31;
    const real t34 = t30 + t32;
    const real t35 = t29 - t31;
    const real t36 = t30 - t32;
    const real t37 = t1 - 0x1c7b90e3024582p-55 * t15 - 0x1cd4bca9cb5c71p-53 * t19 + 0x13f3a0e28bedd1p-53 * t23;
    const real t38 = t2 - 0x1c7b90e3024582p-55 * t16 - 0x1cd4bca9cb5c71p-53 * t20 + 0x13f3a0e28bedd1p-53 * t24;
    const real t39 = 0x1f329c0558e969p-53 * t18 - 0x1bc4c04d71abc1p-54 * t22 - 0x1904c37505de4bp-53 * t26;
    const real t40 = - 0x1f329c0558e969p-53 * t17 + 0x1bc4c04d71abc1p-54 * t21 + 0x1904c37505de4bp-53 * t25;
    const real t41 = t37 + t39;
    const real t42 = t38 + t40;
    const real t43 = t37 - t39;
    const real t44 = t38 - t40;
    const real t45 = t1 - 0x1cd4bca9cb5c71p-53 * t15 + 0x13f3a0e28bedd1p-53 * t19 - 0x1c7b90e3024582p-55 * t23;
    const real t46 = t2 - 0x1cd4bca9cb5c71p-53 * t16 + 0x13f3a0e28bedd1p-53 * t20 - 0x1c7b90e3024582p-55 * t24;
    const real t47 = 0x1bc4c04d71abc1p-54 * t18 - 0x1904c37505de4bp-53 * t22 + 0x1f329c0558e969p-53 * t26;
    const real t48 = - 0x1bc4c04d71abc1p-54 * t17 + 0x1904c37505de4bp-53 * t21 - 0x1f329c0558e969p-53 * t25;
    const real t49 = t45 + t47;
    const real t50 = t46 + t48;
    const real t51 = t45 - t47;
    const real t52 = t46 - t48;
    v[0] = make_cplx(t27, t28);
    v[1] = make_cplx(t33, t34);
    v[2] = make_cplx(t41, t42);
    v[3] = make_cplx(t49, t50);
    v[4] = make_cplx(t51, t52);
    v[5] = make_cplx(t43, t44);
    v[6] = make_cplx(t35, t36);
}

DEVICE_FN void dft_8(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = v[3].x, t8 = v[3].y;
    const real t9 = v[4].x, t10 = v[4].y;
    const real t11 = v[5].x, t12 = v[5].y;
    const real t13 = v[6].x, t14 = v[6].y;
    const real t15 = v[7].x, t16 = v[7].y;
    const real t17 = t1 + t9;
    const real t18 = t2 + t10;
    const real t19 = t1 - t9;
    const real t20 = t2 - t10;
    const real t21 = t5 + t13;
    const real t22 = t6 + t14;
    const real t23 = t5 - t13;
    const real t24 = t6 - t14;
    const real t25 = t17 + t21;
    const real t26 = t18 + t22;
    const real t27 = t17 - t21;
    const real t28 = t18 - t22;
    const real t29 = t19 + t24;
    const real t30 = t20 - t23;
    const real t31 = t19 - t24;
    const real t32 = t20 + t23;
    const real t33 = t3 + t11;
    const real t34 = t4 + t12;
    const real t35 = t3 - t11;
    const real t36 = t4 - t12;
    const real t37 = t7 + t15;
    const real t38 = t8 + t16;
    const real t39 = t7 - t15;
    const real t40 = t8 - t16;
    const real t41 = t33 + t37;
    const real t42 = t34 + t38;
    const real t43 = t33 - t37;
    const real t44 = t34 - t38;
    const real t45 = t35 + t40;
    const real t46 = t36 - t39;
    const real t47 = t35 - t40;
    const real t48 = t36 + t39;
    const real t49 = 0x16a09e667f3bcdp-53 * t45 + 0x16a09e667f3bcdp-53 * t46;
    const real t50 = 0x16a09e667f3bcdp-53 * t46 - 0x16a09e667f3bcdp-53 * t45;
    const real t51 = - 0x16a09e667f3bcdp-53 * t47 + 0x16a09e667f3bcdp-53 * t48;
    const real t52 = - 0x16a09e667f3bcdp-53 * t48 - 0x16a09e667f3bcdp-53 * t47;
    const real t53 = t25 + t41;
    const real t54 = t26 + t42;
    const real t55 = t25 - t41;
    const real t56 = t26 - t42;
    const real t57 = t29 + t49;
    const real t58 = t30 + t50;
    const real t59 = t29 - t49;
    const real t60 = t30 - t50;
    const real t61 = t27 + t44;
    const real t62 = t28 - t43;
    const real t63 = t27 - t44;
    const real t64 = t28 + t43;
    const real t65 = t31 + t51;
    const real t66 = t32 + t52;
    const real t67 = t31 - t51;
    const real t68 = t32 - t52;
    v[0] = make_cplx(t53, t54);
    v[1] = make_cplx(t57, t58);
    v[2] = make_cplx(t61, t62);
    v[3] = make_cplx(t65, t66);
    v[4] = make_cplx(t55, t56);
    v[5] = make_cplx(t59, t60);
    v[6] = make_cplx(t63, t64);
    v[7] = make_cplx(t67, t68);
}

DEVICE_FN void dft_9(cplx *v)
{
    const real t1 = v[0].x, t2 = v[0].y;
    const real t3 = v[1].x, t4 = v[1].y;
    const real t5 = v[2].x, t6 = v[2].y;
    const real t7 = v[3].x, t8 = v[3].y;
    const real t9 = v[4].x, t10 = v[4].y;
    const real t11 = v[5].x, t12 = v[5].y;
    const real t13 = v[6].x, t14 = v[6].y;
    const real t15 = v[7].x, t16 = v[7].y;
    const real t17 = v[8].x, t18 = v[8].y;
    const real t19 = t7 + t13;
    const real t20 = t8 + t14;
    const real t21 = t7 - t13;
    const real t22 = t8 - t14;
    const real t23 = t1 + t19;
    const real t24 = t2 + t20;
    const real t25 = t1 - 0x10000000000000p-53 * t19;
    const real t26 = t2 - 0x10000000000000p-53 * t20;
    const real t27 = 0x1bb67ae8584caap-53 * t22;
    const real t28 = - 0x1bb67ae8584caap-53 * t21;
    const real t29 = t25 + t27;
    const real t30 = t26 + t28;
    const real t31 = t25 - t27;
    const real t32 = t26 - t28;
    const real t33 = t9 + t15;
    const real t34 = t10 + t16;
    const real t35 = t9 - t15;
    const real t36 = t10 - t16;
    const real t37 = t3 + t33;
    const real t38 = t4 + t34;
    const real t39 = t3 - 0x10000000000000p-53 * t33;
    const real t40 = t4 - 0x10000000000000p-53 * t34;
    const real t41 = 0x1bb67ae8584caap-53 * t36;
    const real t42 = - 0x1bb67ae8584caap-53 * t35;
    const real t43 = t39 + t41;
    const real t44 = t40 + t42;
    const real t45 = t39 - t41;
    const real t46 = t40 - t42;
    const real t47 = 0x18836fa2cf5039p-53 * t43 + 0x1491b7523c161dp-53 * t44;
    const real t48 = 0x18836fa2cf5039p-53 * t44 - 0x1491b7523c161dp-53 * t43;
    const real t49 = 0x163a1a7e0b738ap-55 * t45 + 0x1f838b8c811c17p-53 * t46;
    const real t50 = 0x163a1a7e0b738ap-55 * t46 - 0x1f838b8c811c17p-53 * t45;
    const real t51 = t11 + t17;
    const real t52 = t12 + t18;
    const real t53 = t11 - t17;
    const real t54 = t12 - t18;
    const real t55 = t5 + t51;
    const real t56 = t6 + t52;
    const real t57 = t5 - 0x10000000000000p-53 * t51;
    const real t58 = t6 - 0x10000000000000p-53 * t52;
    const real t59 = 0x1bb67ae8584caap-53 * t54;
    const real t60 = - 0x1bb67ae8584caap-53 * t53;
    const real t61 = t57 + t59;
    const real t62 = t58 + t60;
    const real t63 = t57 - t59;
    const real t64 = t58 - t60;
    const real t65 = 0x163a1a7e0b738ap-55 * t61 + 0x1f838b8c811c17p-53 * t62;
    const real t66 = 0x163a1a7e0b738ap-55 * t62 - 0x1f838b8c811c17p-53 * t61;
    const real t67 = - 0x1e11f642522d1cp-53 * t63 + 0x15e3a8748a0bf5p-54 * t64;
    const real t68 = - 0x1e11f642522d1cp-53 * t64 - 0x15e3a8748a0bf5p-54 * t63;
    const real t69 = t37 + t55;
    const real t70 = t38 + t56;
    const real t71 = t37 - t55;
    const real t72 = t38 - t56;
    const real t73 = t23 + t69;
    const real t74 = t24 + t70;
    const real t75 = t23 - 0x10000000000000p-53 * t69;
    const real t76 = t24 - 0x10000000000000p-53 * t70;
    const real t77 = 0x1bb67ae8584caap-53 * t72;
    const real t78 = - 0x1bb67ae8584caap-53 * t71;
    const real t79 = t75 + t77;
    const real t80 = t76 + t78;
    const real t81 = t75 - t77;
    const real t82 = t76 - t78;
    const real t83 = t47 + t65;
    const real t84 = t48 + t66;
    const real t85 = t47 - t65;
    const real t86 = t48 - t66;
    const real t87 = t29 + t83;
    const real t88 = t30 + t84;
    const real t89 = t29 - 0x10000000000000p-53 * t83;
    const real t90 = t30 - 0x10000000000000p-53 * t84;
    const real t91 = 0x1bb67ae8584caap-53 * t86;
    const real t92 = - 0x1bb67ae8584caap-53 * t85;
    const real t93 = t89 + t91;
    const real t94 = t90 + t92;
    const real t95 = t89 - t91;
    const real t96 = t90 - t92;
    const real t97 = t49 + t67;
    const real t98 = t50 + t68;
    const real t99 = t49 - t67;
    const real t100 = t50 - t68;
    const real t101 = t31 + t97;
    const real t102 = t32 + t98;
    const real t103 = t31 - 0x10000000000000p-53 * t97;
    const real t104 = t32 - 0x10000000000000p-53 * t98;
    const real t105 = 0x1bb67ae8584caap-53 * t100;
    const real t106 = - 0x1bb67ae8584caap-53 * t99;
    const real t107 = t103 + t105;
    const real t108 = t104 + t106;
    const real t109 = t103 - t105;
    const real t110 = t104 - t106;
    v[0] = make_cplx(t73, t74);
    v[1] = make_cplx(t87, t88);
    v[2] = make_cplx(t101, t102);
    v[3] = make_cplx(t79, t80);
    v[4] = make_cplx(t93, t94);
    v[5] = make_cplx(t107, t108);
    v[6] = make_cplx(t81, t82);
    v[7] = make_cplx(t95, t96);
    v[8] = make_cplx(t109, t110);
}
// clang-format on

#endif
