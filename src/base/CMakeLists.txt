ferry_sources(isa.c memory.c options.c pool.c status.c text.c thread.c)
