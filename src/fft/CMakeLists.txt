ferry_sources(factors.c fft.c gpu.c passes.c)
ferry_simd_sources(passes_simd.c)
ferry_kernel_sources(fft_step.cl fft_tile.cl)
