// SPDX-License-Identifier: GPL-3.0-or-later
#include "trace_file.h"

#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>

namespace gr::ferry
{

namespace
{

bool write_text(void *stream, const char *text, size_t bytes)
{
    return static_cast<std::ofstream *>(stream)
        ->write(text, static_cast<std::streamsize>(bytes))
        .good();
}

std::string explain(const std::filesystem::path &path, int error)
{
    return "trace: cannot write " + path.string() + ": " + std::generic_category().message(error);
}

} // namespace

std::shared_ptr<trace_file> trace_file::of(const std::string &path)
{
    static std::mutex mutex;
    static std::map<std::filesystem::path, std::weak_ptr<trace_file>> in_use;
    if (path.empty())
        return nullptr;
    const auto whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    const std::lock_guard lock(mutex);
    auto file = in_use[whole].lock();
    if (!file)
        in_use[whole] = file = std::make_shared<trace_file>(whole);
    return file;
}

// A bad path is refused now, and not after the run that it was meant to record.
trace_file::trace_file(std::filesystem::path path)
    : d_path(std::move(path)),
      d_trace(make_handle(ferry_trace_create, ferry_trace_destroy, nullptr))
{
    if (std::filesystem::exists(d_path) && !std::filesystem::is_regular_file(d_path))
        throw std::invalid_argument("trace: " + d_path.string() + " is not a regular file");
    if (access(d_path.parent_path().c_str(), W_OK) != 0)
        throw std::invalid_argument(explain(d_path, errno));
}

ferry_trace *trace_file::trace() const
{
    return d_trace.get();
}

void trace_file::write()
{
    const std::lock_guard lock(d_mutex);
    const std::string unfinished = d_path.string() + "." + std::to_string(getpid()) + ".part";
    std::ofstream stream(unfinished);
    const bool whole = ferry_trace_write(d_trace.get(), write_text, &stream) == FERRY_OK;
    stream.close();
    if (whole && stream && std::rename(unfinished.c_str(), d_path.c_str()) == 0)
        return;
    const int error = errno;
    unlink(unfinished.c_str());
    throw std::runtime_error(explain(d_path, error));
}

handle<ferry_device> open_device(const std::string &name, int64_t threads, const trace_file *file)
{
    auto options = sized<ferry_device_options>();
    options.threads = threads;
    options.trace = file ? file->trace() : nullptr;
    return make_handle(ferry_device_create, ferry_device_destroy, name.c_str(), &options);
}

} // namespace gr::ferry
