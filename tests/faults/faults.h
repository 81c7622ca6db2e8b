/* Makes one of the library's allocations or driver calls fail, and counts what it holds. */
#ifndef FAULTS_FAULTS_H
#define FAULTS_FAULTS_H

typedef enum fault_kind {
    FAULT_NONE,
    FAULT_ALLOCATION,  /* of memory, or of a thread */
    FAULT_DRIVER_CALL, /* just that one */
    FAULT_NO_ROOM,     /* on the device, for one allocation or launch */
    FAULT_LOST_DEVICE, /* that call, and all after it */
} fault_kind;

/* Steps in between the library and each driver that it has loaded. */
void faults_attach(void);

/* From now, the `nth` chance for such a fault is taken. */
void faults_arm(fault_kind kind, long nth);

/* Disarms, and gives the function that was made to fail, or NULL if there were too few chances. */
const char *faults_disarm(void);

/* The blocks of memory and the drivers' handles that the library holds. */
long faults_live_blocks(void);
long faults_live_handles(void);

#endif
