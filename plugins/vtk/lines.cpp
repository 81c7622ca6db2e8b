// Queries along one line.
#include "visit.h"
#include "vtkFerryCellLocator.h"

#include <vtkDataSet.h>
#include <vtkGenericCell.h>
#include <vtkIdList.h>
#include <vtkPoints.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

namespace
{

struct Hit {
    double T = INFINITY;
    vtkIdType Cell = -1;
    int SubId = 0;
    double Point[3] = {};
    double Parametric[3] = {};

    bool operator<(const Hit &other) const
    {
        return std::tie(T, Cell) < std::tie(other.T, other.Cell);
    }
};

struct Line {
    const double *Start;
    const double *End;
    double Tolerance;

    double At(double t, int axis) const
    {
        return t == 1 ? End[axis] : Start[axis] + t * (End[axis] - Start[axis]);
    }

    // The part between two values of t, as Ferry takes a segment.
    std::array<double, 6> Part(double from, double to) const
    {
        return {At(from, 0), At(from, 1), At(from, 2), At(to, 0), At(to, 1), At(to, 2)};
    }

    // The tolerance, and enough more that rounding the ends of a part loses no cell.
    double PartMargin() const
    {
        double largest = 0;
        for (int axis = 0; axis < 3; axis++)
            largest = std::max({largest, std::abs(Start[axis]), std::abs(End[axis])});
        return Tolerance + 1e-14 * largest;
    }

    // The values of t at which the line enters and leaves the widened bounds.
    std::pair<double, double> Within(const double bounds[6]) const
    {
        double entry = 0;
        double exit = 1;
        for (int axis = 0; axis < 3; axis++) {
            const double step = End[axis] - Start[axis];
            if (step == 0)
                continue;
            const double low = (bounds[2 * axis] - Tolerance - Start[axis]) / step;
            const double high = (bounds[2 * axis + 1] + Tolerance - Start[axis]) / step;
            entry = std::max(entry, std::min(low, high));
            exit = std::min(exit, std::max(low, high));
        }
        return {std::min(entry, 1.0), exit};
    }

    // Its Cell is -1 for a miss.
    Hit OnCell(vtkDataSet *dataSet, vtkIdType id, vtkGenericCell *cell) const
    {
        Hit hit;
        hit.Cell = id;
        dataSet->GetCell(id, cell);
        const int found = cell->IntersectWithLine(Start, End, Tolerance, hit.T, hit.Point,
                                                  hit.Parametric, hit.SubId);
        return found ? hit : Hit{};
    }

    Hit OnBounds(vtkDataSet *dataSet, vtkIdType id) const
    {
        double bounds[6];
        dataSet->GetCellBounds(id, bounds);
        const double t = Within(bounds).first;
        return Hit{t, id, 0, {At(t, 0), At(t, 1), At(t, 2)}, {}};
    }
};

// The tree gives candidates in its own order, so all must be evaluated before the first hit is
// known. A line through a surface has few. One through a volume has hundreds, and is searched in
// parts that double in length, until a part holds a hit.
Hit FindFirstHit(const ferry_locator *tree, vtkDataSet *dataSet, const Line &line,
                 vtkGenericCell *cell)
{
    Hit first;
    auto evaluate = [&](int64_t id) {
        first = std::min(first, line.OnCell(dataSet, id, cell));
        return true;
    };

    std::array<int64_t, 32> few;
    size_t count = 0;
    ferry_vtk::Visit(tree, FERRY_SHAPE_SEGMENT, line.Part(0, 1).data(), line.Tolerance,
                     [&](int64_t id) {
                         few[count++] = id;
                         return count < few.size();
                     });
    if (count < few.size()) {
        std::for_each(few.begin(), few.begin() + count, evaluate);
        return first;
    }

    ferry_locator_info info{};
    info.size = sizeof info;
    ferry_locator_get_info(tree, &info);
    const auto [entry, exit] = line.Within(info.bounds);
    double from = 0;
    for (int parts = 256; parts >= 1 && !(first.T < from); parts /= 2) {
        const double to = parts == 1 ? 1 : entry + std::max(exit - entry, 0.0) / parts;
        ferry_vtk::Visit(tree, FERRY_SHAPE_SEGMENT, line.Part(from, to).data(), line.PartMargin(),
                         evaluate);
        from = to;
    }
    return first;
}

} // namespace

int vtkFerryCellLocator::IntersectWithLine(const double p1[3], const double p2[3], double tol,
                                           double &t, double x[3], double pcoords[3], int &subId,
                                           vtkIdType &cellId, vtkGenericCell *cell)
{
    const ferry_locator *tree = GetFerryLocator();
    const Hit hit = tree ? FindFirstHit(tree, DataSet, {p1, p2, std::fmax(tol, 0)}, cell) : Hit{};
    cellId = hit.Cell;
    if (hit.Cell < 0)
        return 0;
    DataSet->GetCell(hit.Cell, cell);
    t = hit.T;
    subId = hit.SubId;
    std::copy_n(hit.Point, 3, x);
    std::copy_n(hit.Parametric, 3, pcoords);
    return 1;
}

int vtkFerryCellLocator::IntersectWithLine(const double p1[3], const double p2[3], double tol,
                                           vtkPoints *points, vtkIdList *cellIds,
                                           vtkGenericCell *cell)
{
    const Line line{p1, p2, std::fmax(tol, 0)};
    std::vector<Hit> hits;
    auto evaluate = [&](int64_t id) {
        const Hit hit = cell ? line.OnCell(DataSet, id, cell) : line.OnBounds(DataSet, id);
        if (hit.Cell >= 0)
            hits.push_back(hit);
        return true;
    };
    if (const ferry_locator *tree = GetFerryLocator())
        Succeeded(ferry_vtk::Visit(tree, FERRY_SHAPE_SEGMENT, line.Part(0, 1).data(),
                                   line.Tolerance, evaluate));
    std::sort(hits.begin(), hits.end());

    if (points)
        points->Reset();
    if (cellIds)
        cellIds->Reset();
    for (const Hit &hit : hits) {
        if (points)
            points->InsertNextPoint(hit.Point);
        if (cellIds)
            cellIds->InsertNextId(hit.Cell);
    }
    return !hits.empty();
}

#if !FERRY_VTK_SINCE(2)
int vtkFerryCellLocator::IntersectWithLine(const double p1[3], const double p2[3],
                                           vtkPoints *points, vtkIdList *cellIds)
{
    return IntersectWithLine(p1, p2, 0, points, cellIds, GenericCell);
}

void vtkFerryCellLocator::FindCellsAlongLine(const double p1[3], const double p2[3], double tol,
                                             vtkIdList *cells)
{
    IntersectWithLine(p1, p2, tol, nullptr, cells, nullptr);
}
#endif
