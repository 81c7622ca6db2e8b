// SPDX-License-Identifier: GPL-3.0-or-later
// A trace of pipelines' work, and the file that it goes to.
#ifndef GR_FERRY_TRACE_FILE_H
#define GR_FERRY_TRACE_FILE_H

#include "handles.h"

#include <ferry/trace.h>

#include <filesystem>
#include <mutex>

namespace gr::ferry
{

class trace_file
{
  public:
    // The one that is in use for this path, or else a new one. Null if the path is empty.
    static std::shared_ptr<trace_file> of(const std::string &path);

    explicit trace_file(std::filesystem::path path);

    ferry_trace *trace() const;

    // Replaces the file with all that has been recorded so far.
    void write();

  private:
    const std::filesystem::path d_path;
    const handle<ferry_trace> d_trace;
    std::mutex d_mutex;
};

// The device records in `file`, which may be null.
handle<ferry_device> open_device(const std::string &name, int64_t threads, const trace_file *file);

} // namespace gr::ferry

#endif
