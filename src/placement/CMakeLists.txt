ferry_sources(costs.c estimate.c link.c median.c place.c store.c verdict.c workload.c)
ferry_kernel_sources(churn.cl)
