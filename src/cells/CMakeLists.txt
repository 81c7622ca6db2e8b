ferry_sources(
  cells.c find.c hits.c locate.c single.c export.c model.c trial.c
  arrays.c geometry.c sort.c tree.c flat.c
  cpu_batch.c cpu_find.c cpu_locate.c
  gpu.c gpu_order.c gpu_stream.c gpu_find.c gpu_locate.c)
ferry_simd_sources(build_simd.c hunt_simd.c walk_simd.c)
ferry_kernel_sources(
  cells_layout.cl cells_probe.cl cells_clearance.cl cells_shapes.cl
  cells_bits.cl cells_access.cl cells_walk.cl cells_order.cl cells_find.cl cells_locate.cl)
