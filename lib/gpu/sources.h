/* The device code, embedded when the library is built. */
#ifndef PSA_GPU_SOURCES_H
#define PSA_GPU_SOURCES_H

extern const char psai_source_prelude[], psai_source_formula[], psai_source_args[],
    psai_source_pointwise[], psai_source_grid_ops[], psai_source_arrays[], psai_source_axes[],
    psai_source_transform[], psai_source_rows[], psai_source_x_solve[], psai_source_x_exchange[],
    psai_source_columns[], psai_source_y_passes[], psai_source_z_pass[], psai_source_planes[],
    psai_source_pipeline[], psai_source_pcg[], psai_source_packed_rows[], psai_source_x_pcg[];

#endif
