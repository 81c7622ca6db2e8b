ferry_sources(channelizer.c process.c slots.c settings.c design.c model.c trial.c cpu.c gpu.c)
ferry_simd_sources(filter_simd.c)
ferry_kernel_sources(channelizer.cl samples.cl)
