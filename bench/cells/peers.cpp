/* The cell locator beside Boost.Geometry's packed R-tree. */
#include "floor.h"
#include "runners.h"

#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <boost/iterator/function_output_iterator.hpp>

#include <algorithm>
#include <memory>
#include <string>
#include <thread>
#include <vector>

namespace
{

namespace geometry = boost::geometry;
using Point = geometry::model::point<double, 3, geometry::cs::cartesian>;
using Box = geometry::model::box<Point>;
using Entry = std::pair<Box, int32_t>;
using Rtree = geometry::index::rtree<Entry, geometry::index::linear<16>>;

Box box_of(const double *sides)
{
    return {{sides[0], sides[2], sides[4]}, {sides[1], sides[3], sides[5]}};
}

/* Like Ferry's, its build starts from the mesh and ends the tree before it. */
struct BoostTree {
    const scene *where;
    std::unique_ptr<Rtree> tree;

    void run()
    {
        tree.reset();
        std::vector<Entry> entries;
        entries.reserve(where->mesh.cell_count);
        for (int64_t cell = 0; cell < where->mesh.cell_count; cell++) {
            double bounds[6];
            tetra_bounds(&where->mesh, cell, bounds);
            entries.emplace_back(box_of(bounds), static_cast<int32_t>(cell));
        }
        tree = std::make_unique<Rtree>(entries.begin(), entries.end());
    }

    bool check() const;
};

/* Each thread answers a run of the boxes into lists of its own, which keep their memory. */
struct BoostBoxes {
    struct alignas(64) Part {
        std::vector<int64_t> ends;
        std::vector<int32_t> ids;
    };

    const BoostTree *index;
    const double *boxes;
    int64_t count;
    std::vector<Part> parts;

    void answer(size_t number)
    {
        Part &part = parts[number];
        part.ends.clear();
        part.ids.clear();
        auto keep = boost::make_function_output_iterator(
            [&part](const Entry &entry) { part.ids.push_back(entry.second); });
        size_t end = count * (number + 1) / parts.size();
        for (size_t query = count * number / parts.size(); query < end; query++) {
            index->tree->query(geometry::index::intersects(box_of(boxes + 6 * query)), keep);
            part.ends.push_back(static_cast<int64_t>(part.ids.size()));
        }
    }

    void run()
    {
        std::vector<std::thread> others;
        for (size_t number = 1; number < parts.size(); number++)
            others.emplace_back(&BoostBoxes::answer, this, number);
        answer(0);
        for (std::thread &other : others)
            other.join();
    }

    bool check() const
    {
        std::vector<int64_t> offsets{0};
        std::vector<int32_t> ids;
        for (const Part &part : parts) {
            for (int64_t end : part.ends)
                offsets.push_back(static_cast<int64_t>(ids.size()) + end);
            ids.insert(ids.end(), part.ids.begin(), part.ids.end());
        }
        return hits_are_exact(&index->where->mesh, boxes, count, offsets.data(), ids.data());
    }
};

bool BoostTree::check() const
{
    box_batch batch = box_batch_make(where, 48, true, false);
    BoostBoxes sample{this, batch.boxes, batch.count, std::vector<BoostBoxes::Part>(1)};
    sample.run();
    bool right = sample.check();
    box_batch_free(&batch);
    return right;
}

template <typename Peer> contender enter(const char *name, Peer &peer)
{
    return {name, [](void *state) { static_cast<Peer *>(state)->run(); },
            [](void *state) { return static_cast<Peer *>(state)->check(); }, &peer, 0};
}

void race_between(const std::string &title, int64_t work, const char *unit,
                  const std::vector<contender> &field)
{
    race entry{title.c_str(), static_cast<double>(work) / 1e6, unit, field.data(),
               static_cast<int>(field.size())};
    race_run(&entry);
}

/* A scene that is made only if some race needs it. */
class Track
{
  public:
    Track(ferry_device *device, int64_t side, bool graded)
        : device_(device), side_(side), graded_(graded)
    {
    }
    Track(const Track &) = delete;
    Track &operator=(const Track &) = delete;
    ~Track()
    {
        scene_free(&scene_);
    }

    scene &ferry()
    {
        if (!scene_.locator)
            scene_ = scene_make(device_, side_, graded_);
        return scene_;
    }

    BoostTree &boost()
    {
        if (!boost_.tree) {
            boost_.where = &ferry();
            boost_.run();
        }
        return boost_;
    }

    std::string title(const std::string &subject) const
    {
        return "cells " + subject + (graded_ ? " graded" : " uniform");
    }

  private:
    ferry_device *device_;
    int64_t side_;
    bool graded_;
    scene scene_{};
    BoostTree boost_{};
};

/* Boost builds on one thread, and so does a single query; they race only at that count. */
void race_build(Track &track, const race_settings &settings)
{
    std::string title = track.title("build");
    if (!race_wanted(title.c_str()))
        return;
    scene &where = track.ferry();
    std::vector<contender> field{{"ferry", run_build, check_locator, &where, 0},
                                 {"ferry refit", run_refit, check_locator, &where, 0}};
    if (settings.threads == 1)
        field.push_back(enter("boost rtree", track.boost()));
    race_between(title, where.mesh.cell_count, "M cells/s", field);
}

/* The boxes along a Morton curve through [-4, 4]^3, which holds both meshes. */
std::vector<double> presorted(const double *boxes, int64_t count)
{
    std::vector<std::pair<uint64_t, int64_t>> order;
    for (int64_t query = 0; query < count; query++) {
        uint64_t key = 0;
        for (int bit = 0; bit < 48; bit++) {
            auto step = static_cast<uint64_t>((boxes[6 * query + bit % 3 * 2] + 4) * 0x1p13);
            key |= (step >> bit / 3 & 1) << bit;
        }
        order.emplace_back(key, query);
    }
    std::sort(order.begin(), order.end());
    std::vector<double> sorted;
    for (const auto &entry : order)
        sorted.insert(sorted.end(), boxes + 6 * entry.second, boxes + 6 * entry.second + 6);
    return sorted;
}

void race_boxes(Track &track, const race_settings &settings, int64_t count, bool many)
{
    std::string title = track.title(many ? "boxes 100 hits" : "boxes 10 hits");
    if (!race_wanted(title.c_str()))
        return;
    box_batch batch = box_batch_make(&track.ferry(), count, many, false);
    BoostBoxes peer{&track.boost(), batch.boxes, count,
                    std::vector<BoostBoxes::Part>(settings.threads)};
    const std::vector<double> sorted = presorted(batch.boxes, count); /* which is not timed */
    BoostBoxes favoured = peer;
    favoured.boxes = sorted.data();
    std::vector<contender> field{{"ferry", run_boxes, check_boxes, &batch, 0},
                                 enter("boost rtree", peer),
                                 enter("boost rtree, presorted", favoured)};
    if (settings.threads == 1)
        field.push_back({"ferry, one at a time", run_single_boxes, check_single_boxes, &batch, 0});
    run_boxes(&batch);
    ferry_array offsets;
    ferry_array ids;
    race_require(ferry_hits_get(batch.hits, &offsets, &ids));
    field.push_back(
        floor_of_memory(48 * count, 8 * count + ids.shape[0] * ferry_type_bytes(ids.type)));
    race_between(title, count, "M queries/s", field);
    free(field.back().state);
    box_batch_free(&batch);
}

ferry_device *cpu_with(int threads)
{
    ferry_device_options options{};
    options.size = sizeof options;
    options.threads = threads;
    ferry_device *device;
    race_require(ferry_device_create("cpu", &options, &device));
    return device;
}

/* Ferry against itself: on two threads and on one. */
void race_threads(int64_t side, int64_t count, bool graded)
{
    ferry_device *devices[2] = {cpu_with(2), cpu_with(1)};
    Track two(devices[0], side, graded);
    Track one(devices[1], side, graded);
    for (bool many : {false, true}) {
        std::string title = one.title(many ? "threads, 100 hits" : "threads, 10 hits");
        if (!race_wanted(title.c_str()))
            continue;
        box_batch batches[2] = {box_batch_make(&two.ferry(), count, many, false),
                                box_batch_make(&one.ferry(), count, many, false)};
        race_between(title, count, "M queries/s",
                     {{"ferry, two threads", run_boxes, check_boxes, &batches[0], 0},
                      {"ferry, one thread", run_boxes, check_boxes, &batches[1], 0}});
        for (box_batch &batch : batches)
            box_batch_free(&batch);
    }
    for (ferry_device *device : devices)
        ferry_device_destroy(device);
}

/* And on ten million cells and on one million, at the time that each takes for a cell. */
void race_growth(const race_settings &settings, int64_t side)
{
    const char *title = "cells growth to ten times the mesh";
    if (!race_wanted(title))
        return;
    Track large(settings.device, side * 119 / WORKLOAD_SIDE, false);
    Track usual(settings.device, side, false);
    int64_t cells = large.ferry().mesh.cell_count;
    double share = static_cast<double>(usual.ferry().mesh.cell_count) / static_cast<double>(cells);
    race_between(title, cells, "M cells/s",
                 {{"ferry build, large", run_build, check_locator, &large.ferry(), 0},
                  {"ferry build, usual", run_build, check_locator, &usual.ferry(), share}});
}

} // namespace

int main(int argc, char **argv)
{
    const race_settings &settings = *race_begin(argc, argv);
    int64_t side = settings.small ? 6 : WORKLOAD_SIDE;
    int64_t count = settings.small ? 512 : WORKLOAD_QUERIES;
    for (bool graded : {false, true}) {
        Track track(settings.device, side, graded);
        race_build(track, settings);
        race_boxes(track, settings, count, false);
        race_boxes(track, settings, count, true);
        race_threads(side, count, graded);
    }
    race_growth(settings, side);
    return race_end();
}
