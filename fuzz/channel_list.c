/* A list of channels to tune, and the library's check of each. */
#include "formats/radio/channel_list.h"
#include "fuzz.h"

#include <ferry/tuner.h>

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    input file = input_of(bytes, size);
    channel_list list = {0};
    if (accepted(channel_list_parse(&list, &file))) {
        REQUIRE(list.count > 0);
        for (const listed_channel *each = list.channels; each < list.channels + list.count;
             each++) {
            ferry_tuner_channel channel = {each->frequency, each->bandwidth, each->rate};
            ferry_status status =
                ferry_tuner_check_channel(&FERRY_INIT(ferry_tuner_options, .rate = 2e6), &channel);
            REQUIRE(status != FERRY_OK || fabs(channel.offset) + channel.bandwidth / 2 <= 1e6);
        }
    }
    channel_list_free(&list);
    return 0;
}
