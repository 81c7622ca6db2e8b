/* Flawed tests, each of which the conformance harness must fail, and a sound one beside them. */
#include "harness.h"

TEST(a_sound_test)
{
    CHECK(t->device);
}

TEST(b_test_whose_loop_has_no_rounds)
{
    for (int round = 0; round < (t->small ? 0 : 3); round++)
        CHECK(t->device);
}

TEST(c_test_with_a_false_check)
{
    CHECK(!t->device);
}

TEST(d_test_that_overruns_its_memory)
{
    CHECK(t->device);
    char *memory = test_alloc(8, 1);
    memory[8] = 0;
}
