/* Lists this machine's devices: a name, a kind, and then a description or what is wrong. */
#include <stdio.h>

#include <ferry/ferry.h>

int main(void)
{
    ferry_device_info info = FERRY_EMPTY(ferry_device_info);
    ferry_status status;
    for (int64_t i = 0; (status = ferry_device_list(i, &info)) == FERRY_OK; i++) {
        if (info.available)
            printf("%-9s %-11s %s; %s; %.1f GB\n", info.name, info.is_gpu ? "gpu" : "processor",
                   info.description, info.driver, (double)info.memory_bytes / 1e9);
        else
            printf("%-9s %-11s %s\n", info.name, "unavailable", info.problem);
    }
    if (status != FERRY_END)
        fprintf(stderr, "%s\n", ferry_last_error());
    return status != FERRY_END;
}
