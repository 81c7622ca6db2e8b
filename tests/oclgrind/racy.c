/* Runs a kernel that lacks a barrier, to show that on-oclgrind fails when Oclgrind reports. */
#include <ferry/ferry.h>

int main(void)
{
    ferry_source source = {"racy.cl", "KERNEL void racy(GLOBAL u32 *out)\n"
                                      "{\n"
                                      "    SHARED u32 staged[2];\n"
                                      "    staged[local_id(0)] = local_id(0);\n"
                                      "    out[local_id(0)] = staged[1 - local_id(0)];\n"
                                      "}\n"};
    ferry_device *device;
    ferry_program *program;
    ferry_buffer *buffer;
    ferry_queue *queue;
    return ferry_device_create("opencl", NULL, &device) ||
           ferry_program_create(
               device, &FERRY_INIT(ferry_program_options, .sources = &source, .source_count = 1),
               &program) ||
           ferry_buffer_create(device, 8, &buffer) || ferry_queue_create(device, &queue) ||
           ferry_program_launch(program, queue,
                                &FERRY_INIT(ferry_launch, .kernel = "racy", .groups = {1},
                                            .group_size = {2}, .arguments = &FERRY_BUFFER(buffer),
                                            .argument_count = 1)) ||
           ferry_queue_finish(queue);
}
