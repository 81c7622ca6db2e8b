ferry_sources(pipeline.c pump.c slot.c)
