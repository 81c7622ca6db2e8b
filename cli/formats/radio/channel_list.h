/* The channels that ferry tune is asked for, on its command line and in files. */
#ifndef CLI_FORMATS_RADIO_CHANNEL_LIST_H
#define CLI_FORMATS_RADIO_CHANNEL_LIST_H

#include "formats/io/input.h"

typedef struct listed_channel {
    double frequency; /* these three are in hertz */
    double bandwidth;
    int64_t rate;  /* 0 if not given */
    bool has_sign; /* before its frequency, which is then an offset from the centre */
    char *name;    /* NULL if not given */
    char *origin;  /* for messages: "--channel 1M:5k", "list.csv: line 3" */
    bool from_file;
} listed_channel;

/* It starts as zeroes, and is to be freed even after a failure. */
typedef struct channel_list {
    listed_channel *channels;
    int64_t count;
} channel_list;

/* Adds FREQUENCY:BANDWIDTH[:RATE]. */
bool channel_list_add(channel_list *list, const char *text);

/* Adds a file's channels: a table of frequency, bandwidth, and optionally rate and name, whose
 * fields may also be separated by colons. */
bool channel_list_parse(channel_list *list, const input *file);
bool channel_list_read(channel_list *list, const char *path);

void channel_list_free(channel_list *list);

#endif
