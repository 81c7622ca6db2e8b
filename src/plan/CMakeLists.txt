ferry_sources(plan.c profile.c profile_text.c)
