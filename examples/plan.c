/* Asks whether a GPU would pay for a hundred searches of 20,000 small images, and then lets "auto"
 * decide. `example-plan cpu` measures no other device. */
#include <stdio.h>
#include <stdlib.h>

#include <ferry/ferry.h>

static void require(ferry_status status)
{
    if (status != FERRY_OK) {
        fprintf(stderr, "%s\n", ferry_last_error());
        exit(1);
    }
}

int main(int argc, char **argv)
{
    ferry_workload workload =
        FERRY_INIT(ferry_workload, .job = FERRY_JOB_TILES, .calls = 100, .images = 20000,
                   .height = 32, .width = 32, .channels = 3, .query_height = 10, .query_width = 10);

    ferry_profile *profile;
    ferry_plan *plan;
    require(ferry_profile_measure(&FERRY_INIT(ferry_profile_options, .job = FERRY_JOB_TILES,
                                              .device = argc > 1 ? argv[1] : NULL),
                                  &profile));
    require(ferry_plan_create(profile, &workload, NULL, &plan));
    ferry_estimate estimate = FERRY_EMPTY(ferry_estimate);
    int winners = 0;
    for (int64_t i = 0; ferry_plan_get_estimate(plan, i, &estimate) == FERRY_OK; i++) {
        printf("%s: %.3g s, limited by %s\n", estimate.device, estimate.total_seconds,
               ferry_bottleneck_name(estimate.bottleneck));
        winners += estimate.wins;
    }
    puts(ferry_plan_verdict(plan));

    ferry_image_set *set;
    ferry_choice choice = FERRY_EMPTY(ferry_choice);
    require(ferry_image_set_create(
        NULL, &FERRY_INIT(ferry_image_set_options, .workload = &workload), &set));
    require(ferry_image_set_get_choice(set, &choice));
    printf("The set is on %s: %s\n", choice.device, choice.reason);

    ferry_image_set_destroy(set);
    ferry_plan_destroy(plan);
    ferry_profile_destroy(profile);
    return winners != 1;
}
