ferry_sources(channelizer.c cpu.c design.c gpu.c model.c process.c settings.c slots.c)
ferry_simd_sources(filter_simd.c)
ferry_kernel_sources(channelizer.cl samples.cl)
