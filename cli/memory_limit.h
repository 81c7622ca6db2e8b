/* How much memory a file may ask for. */
#ifndef CLI_MEMORY_LIMIT_H
#define CLI_MEMORY_LIMIT_H

/* In bytes: the machine's memory, or this process's limit if that is lower. A small file that
 * stands for more is refused before any work, and not by the system in the middle of it. */
double memory_limit(void);

#endif
