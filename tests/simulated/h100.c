/* Measured on an H100 on PCIe 5, with CUDA 13.0 and 16 threads of a 2 GHz Sapphire Rapids. */
#include "simulated/machine.h"

const machine_settings machine_h100 = {
    .driver = "1",
    .start = 0.37,
    .compile = 0.2,
    .allocation = 80e-6,
    .least_pin = 1.5e-3,
    .pin_rate = 1.37e9,

    /* A launch takes 4 us. With a wait, an empty kernel or a small copy takes 10. */
    .submit = 4e-6,
    .event_call = 1e-6,
    .launch_latency = 4e-6,
    .copy_latency = 4e-6,

    .upload_rate = 40e9,
    .download_rate = 30e9,
    .duplex_rate = 21e9,

    /* 1, 4, 8 and 16 threads stage 3.9, 10, 15 and 21 GB/s. */
    .copy_rate = 3.9e9,
    .copy_scaling = 0.61,
    .wake = 17e-6,
};
