/* Keeps the device's arithmetic busy for a time that is in proportion to `rounds`. */
KERNEL void churn(u32 rounds, GLOBAL u32 *result)
{
    u32 x = (u32)global_id(0);
    for (u32 i = 0; i < rounds; i++)
        x = (x ^ x >> 15) * 2654435761u + 1;
    result[global_id(0)] = x;
}
