ferry_sources(
  tiles.c image_set.c query.c recipe.c shortlist.c suppress.c subpixel.c model.c trial.c
  cpu.c cpu_direct.c cpu_fourier.c batch.c
  gpu.c gpu_blocks.c gpu_fourier.c gpu_score.c gpu_select.c)
ferry_simd_sources(
  lanes_simd.c bytes_simd.c single_simd.c double_simd.c screen_simd.c byte_screen_simd.c
  fourier_simd.c fourier_scores_simd.c)
ferry_kernel_sources(
  tiles_layout.cl tiles_score.cl tiles_select.cl
  tiles_recipe.cl tiles_fourier_layout.cl tiles_transform.cl tiles_finish.cl)
