#ifndef PSA_ROUTES_AXES_AXES_H
#define PSA_ROUTES_AXES_AXES_H

#include "plan/plan.h"

extern const struct route psai_vendor_route, psai_general_route;

source_fn psai_axes_source;

#endif
