ferry_sources(report.c trace.c)
