// SPDX-License-Identifier: GPL-3.0-or-later
// Ferry's handles and statuses, as C++ has them.
#ifndef GR_FERRY_HANDLES_H
#define GR_FERRY_HANDLES_H

#include <gnuradio/ferry/pipeline.h>

#include <stdexcept>

namespace gr::ferry
{

inline void check(ferry_status status)
{
    if (status == FERRY_ERROR_ARGUMENT || status == FERRY_ERROR_LIMIT)
        throw std::invalid_argument(ferry_last_error());
    if (status != FERRY_OK)
        throw std::runtime_error(ferry_last_error());
}

// Whether a wait ended before its timeout.
inline bool arrived(ferry_status status)
{
    if (status != FERRY_AGAIN)
        check(status);
    return status == FERRY_OK;
}

template <typename T> using handle = std::unique_ptr<T, void (*)(T *)>;

// Calls `create(arguments..., &made)`.
template <typename T, typename Create, typename... Arguments>
handle<T> make_handle(Create create, void (*destroy)(T *), Arguments... arguments)
{
    T *made = nullptr;
    check(create(arguments..., &made));
    return {made, destroy};
}

// A struct that starts with its size, and is otherwise zero.
template <typename T> T sized()
{
    T value{};
    value.size = sizeof value;
    return value;
}

} // namespace gr::ferry

#endif
