/* A virtual clock for the whole process. It stands still while any thread runs, and once all are
 * asleep it jumps to the earliest of their alarms. So times are exact, however busy the machine.
 *
 * The linker's --wrap puts it in the place of clock_gettime and of the waits of pthreads.
 */
#ifndef SIMULATED_CLOCK_H
#define SIMULATED_CLOCK_H

double clock_now(void);
void clock_sleep_until(double time);

/* Puts this thread's own clock ahead, without sleeping, so it may hold a lock that others want. */
void clock_spend(double seconds);

static inline void clock_sleep(double seconds)
{
    clock_sleep_until(clock_now() + seconds);
}

#endif
