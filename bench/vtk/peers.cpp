/* The cell locator, and its VTK class, beside VTK's own locators. */
#include "cells/runners.h"

#include <vtkFerryCellLocator.h>

#include <vtkCellLocator.h>
#include <vtkCellTreeLocator.h>
#include <vtkDoubleArray.h>
#include <vtkGenericCell.h>
#include <vtkIdList.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkProbeFilter.h>
#include <vtkSMPTools.h>
#include <vtkStaticCellLocator.h>
#include <vtkUnstructuredGrid.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace
{

vtkSmartPointer<vtkUnstructuredGrid> grid_of(const tetra_mesh &mesh)
{
    vtkNew<vtkPoints> points;
    points->SetDataTypeToDouble();
    for (int64_t point = 0; point < mesh.point_count; point++)
        points->InsertNextPoint(mesh.points + 3 * point);
    auto grid = vtkSmartPointer<vtkUnstructuredGrid>::New();
    grid->SetPoints(points);
    grid->AllocateExact(mesh.cell_count, 4 * mesh.cell_count);
    for (int64_t cell = 0; cell < mesh.cell_count; cell++) {
        vtkIdType corners[4];
        std::copy_n(mesh.connectivity + 4 * cell, 4, corners);
        grid->InsertNextCell(VTK_TETRA, 4, corners);
    }
    return grid;
}

/* One box at a time, with the results stored. */
struct Boxes {
    vtkAbstractCellLocator *locator;
    const box_batch *batch;
    int64_t count;
    std::vector<int64_t> offsets{};
    std::vector<int32_t> ids{};

    void run()
    {
        vtkNew<vtkIdList> list;
        offsets.assign(1, 0);
        ids.clear();
        for (int64_t query = 0; query < count; query++) {
            list->Reset(); /* the cell tree appends */
            locator->FindCellsWithinBounds(batch->boxes + 6 * query, list);
            ids.insert(ids.end(), list->begin(), list->end());
            offsets.push_back(static_cast<int64_t>(ids.size()));
        }
    }

    bool check() const
    {
        return hits_are_exact(&batch->where->mesh, batch->boxes, count, offsets.data(), ids.data());
    }
};

/* One point at a time. */
struct Points {
    vtkAbstractCellLocator *locator;
    const point_batch *batch;
    int64_t count;
    std::vector<vtkIdType> cells{};

    void run()
    {
        vtkNew<vtkGenericCell> cell;
        cells.resize(count);
        for (int64_t i = 0; i < count; i++) {
            double parametric[3];
            double weights[4];
            cells[i] = locator->FindCell(batch->points + 3 * i, 0, cell, parametric, weights);
        }
    }

    /* By VTK's own rule, which admits a neighbour of the cell that holds the point. */
    bool check() const
    {
        for (int64_t i = 0; i < count; i++) {
            double closest[3], parametric[3], weights[4], distance;
            int part;
            if (cells[i] < 0 ||
                locator->GetDataSet()->GetCell(cells[i])->EvaluatePosition(
                    batch->points + 3 * i, closest, part, parametric, distance, weights) != 1)
                return false;
        }
        return true;
    }
};

/* Sampling the mesh's x, with the build: by vtkProbeFilter with a new locator of the given class,
 * or by a batch of Ferry's class. */
struct Samples {
    vtkAbstractCellLocator *kind;
    vtkUnstructuredGrid *grid;
    vtkPolyData *cloud;
    vtkSmartPointer<vtkDataArray> values{};

    void run()
    {
        /* A new data set each time, as VTK keeps locators in the old one. */
        vtkNew<vtkUnstructuredGrid> source;
        source->SetPoints(grid->GetPoints());
        source->SetCells(VTK_TETRA, grid->GetCells());
        source->GetPointData()->ShallowCopy(grid->GetPointData());
        if (auto *settings = vtkFerryCellLocator::SafeDownCast(kind)) {
            vtkNew<vtkFerryCellLocator> locator;
            vtkNew<vtkPointData> samples;
            locator->SetDeviceName(settings->GetDeviceName());
            locator->SetNumberOfThreads(1);
            locator->SetDataSet(source);
            locator->BatchSample(cloud->GetPoints()->GetData(), 0, samples);
            values = samples->GetArray("x");
            return;
        }
        vtkNew<vtkProbeFilter> probe;
        probe->SetCellLocator(vtk::TakeSmartPointer(kind->NewInstance()));
        probe->SetInputData(cloud);
        probe->SetSourceData(source);
        probe->Update();
        values = probe->GetOutput()->GetPointData()->GetArray("x");
    }

    bool check() const
    {
        for (vtkIdType i = 0; values && i < cloud->GetNumberOfPoints(); i++) {
            if (!(std::fabs(values->GetTuple1(i) - cloud->GetPoint(i)[0]) < 1e-4))
                return false;
        }
        return values != nullptr;
    }

    contender enter(const char *name)
    {
        return {name, [](void *state) { static_cast<Samples *>(state)->run(); },
                [](void *state) { return static_cast<Samples *>(state)->check(); }, this, 0};
    }
};

template <typename Peer> contender enter(Peer &peer)
{
    return {peer.locator->GetClassName(), [](void *state) { static_cast<Peer *>(state)->run(); },
            [](void *state) { return static_cast<Peer *>(state)->check(); }, &peer,
            static_cast<double>(peer.count) / static_cast<double>(peer.batch->count)};
}

void race_between(const std::string &title, int64_t queries, const std::vector<contender> &field)
{
    const race entry{title.c_str(), static_cast<double>(queries) / 1e6, "M queries/s", field.data(),
                     static_cast<int>(field.size())};
    race_run(&entry);
}

/* One mesh, with each locator built on it when it is first asked for. */
class Track
{
  public:
    Track(const race_settings &settings, bool graded)
        : scene_(scene_make(settings.device, settings.small ? 6 : WORKLOAD_SIDE, graded)),
          grid_(grid_of(scene_.mesh)), count_(settings.small ? 512 : WORKLOAD_QUERIES)
    {
        own_->SetDeviceName(settings.info.name);
        own_->SetNumberOfThreads(1);
    }
    Track(const Track &) = delete;
    Track &operator=(const Track &) = delete;
    ~Track()
    {
        scene_free(&scene_);
    }

    /* Only the cell tree is exact, so the other locators do not enter. */
    void race_boxes(bool many)
    {
        const std::string hits = many ? "100 hits " : "10 hits ";
        const std::string batched = "vtk batch of boxes " + hits + scene_.name;
        const std::string single = "vtk single boxes " + hits + scene_.name;
        box_batch batch = box_batch_make(&scene_, count_, many, false);
        Boxes tree{tree_, &batch, share(many ? 40 : 10)};
        Boxes own{own_, &batch, share(4)};
        if (race_wanted(batched.c_str()))
            race_between(batched, count_,
                         {{"ferry", run_boxes, check_boxes, &batch, 0}, built(tree)});
        if (race_wanted(single.c_str()))
            race_between(single, count_, {built(own), built(tree)});
        box_batch_free(&batch);
    }

    void race_points()
    {
        const std::string title = std::string("vtk points ") + scene_.name;
        if (!race_wanted(title.c_str()))
            return;
        point_batch batch = point_batch_make(&scene_, count_, false);
        /* Bins of one size are slow where small cells crowd together. */
        const int64_t binned = share(scene_.graded ? 50 : 10);
        Points tree{tree_, &batch, share(10)};
        Points bins{bins_, &batch, binned};
        Points octree{octree_, &batch, binned};
        Points own{own_, &batch, share(4)};
        race_between(title, count_,
                     {{"ferry", run_points, check_points, &batch, 0},
                      built(tree),
                      built(bins),
                      built(octree),
                      built(own)});
        point_batch_free(&batch);
    }

    void race_sampling()
    {
        const std::string title = std::string("vtk sampling, with the build, ") + scene_.name;
        if (scene_.graded || !race_wanted(title.c_str()))
            return;
        vtkNew<vtkDoubleArray> field;
        field->SetName("x");
        for (int64_t point = 0; point < scene_.mesh.point_count; point++)
            field->InsertNextValue(scene_.mesh.points[3 * point]);
        grid_->GetPointData()->AddArray(field);

        const int64_t count = 5 * count_;
        double *places = workload_points(&scene_.mesh, count);
        vtkNew<vtkPoints> points;
        points->SetDataTypeToDouble();
        for (int64_t i = 0; i < count; i++)
            points->InsertNextPoint(places + 3 * i);
        free(places);
        vtkNew<vtkPolyData> cloud;
        cloud->SetPoints(points);

        Samples own{own_, grid_, cloud};
        Samples bins{bins_, grid_, cloud};
        Samples tree{tree_, grid_, cloud};
        race_between(title, count,
                     {own.enter("ferry"), bins.enter("vtkProbeFilter, static"),
                      tree.enter("vtkProbeFilter, cell tree")});
    }

  private:
    int64_t share(int64_t divisor) const
    {
        return std::max<int64_t>(count_ / divisor, 100);
    }

    template <typename Peer> contender built(Peer &peer)
    {
        peer.locator->SetDataSet(grid_);
        peer.locator->BuildLocator();
        return enter(peer);
    }

    scene scene_;
    vtkSmartPointer<vtkUnstructuredGrid> grid_;
    int64_t count_;
    vtkNew<vtkFerryCellLocator> own_;
    vtkNew<vtkCellTreeLocator> tree_;
    vtkNew<vtkStaticCellLocator> bins_;
    vtkNew<vtkCellLocator> octree_;
};

} // namespace

int main(int argc, char **argv)
{
    const race_settings &settings = *race_begin(argc, argv);
    if (settings.threads != 1) {
        fprintf(stderr, "VTK's locators answer on one thread; leave out --threads\n");
        return EXIT_FAILURE;
    }
    vtkSMPTools::Initialize(1);
    for (const bool graded : {false, true}) {
        Track track(settings, graded);
        track.race_boxes(false);
        track.race_boxes(true);
        track.race_points();
        track.race_sampling();
    }
    return race_end();
}
