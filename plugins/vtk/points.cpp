// Queries about one point: the cell that holds it, and the closest cell.
#include "visit.h"
#include "vtkFerryCellLocator.h"

#include <vtkDataSet.h>
#include <vtkGenericCell.h>
#include <vtkMath.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace
{

// Room for a cell's weights, which comes from the heap only if cells are large.
class WeightSpace
{
  public:
    explicit WeightSpace(int count) : Large(count > SmallCount ? count : 0)
    {
    }

    double *Data()
    {
        return Large.empty() ? Small : Large.data();
    }

  private:
    static constexpr int SmallCount = 64;
    double Small[SmallCount];
    std::vector<double> Large;
};

struct Evaluation {
    vtkIdType Cell = -1;
    int Inside = -1; // or 0 or 1, if the evaluation succeeded
    int SubId = 0;
    double Distance2 = INFINITY;
    double Closest[3] = {};
};

Evaluation Evaluate(vtkCell *cell, const double x[3], double *weights)
{
    Evaluation result;
    double pcoords[3];
    result.Inside =
        cell->EvaluatePosition(x, result.Closest, result.SubId, pcoords, result.Distance2, weights);
    if (result.Inside != 0 || cell->GetCellType() != VTK_POLYHEDRON)
        return result;

    // From outside a polyhedron, VTK gives a distance of -1 or one that is too long.
    result.Distance2 = INFINITY;
    for (int face = 0; face < cell->GetNumberOfFaces(); face++) {
        const Evaluation onFace = Evaluate(cell->GetFace(face), x, weights);
        if (onFace.Inside >= 0 && onFace.Distance2 < result.Distance2) {
            result.Distance2 = onFace.Distance2;
            std::copy_n(onFace.Closest, 3, result.Closest);
        }
    }
    return result;
}

// The closest cell within a squared distance. With `heldOnly`, just those that VTK says hold the
// point count, which for a surface means that they hold its projection.
Evaluation FindClosest(const ferry_locator *tree, vtkDataSet *dataSet, const double x[3],
                       double reach, double limit2, bool heldOnly, vtkGenericCell *cell,
                       double *weights)
{
    Evaluation best;
    ferry_vtk::VisitNearest(tree, x, reach, [&](int64_t id) {
        dataSet->GetCell(id, cell);
        Evaluation next = Evaluate(cell, x, weights);
        next.Cell = id;
        if (next.Inside >= (heldOnly ? 1 : 0) && next.Distance2 <= limit2 &&
            next.Distance2 < best.Distance2)
            best = next;
        return best.Distance2 == 0 ? -1 : std::sqrt(best.Distance2);
    });
    return best;
}

// Ferry interpolates in one part of such a cell, where VTK's callers expect its own weights.
bool HasParts(int type)
{
    return type == VTK_POLY_VERTEX || type == VTK_POLY_LINE || type == VTK_TRIANGLE_STRIP ||
           type == VTK_POLYGON || type == VTK_QUADRATIC_POLYGON || type == VTK_PENTAGONAL_PRISM ||
           type == VTK_HEXAGONAL_PRISM || type == VTK_POLYHEDRON;
}

} // namespace

// Follows the locators of the VTK in use: they ignored the tolerance before 9.7.
vtkIdType vtkFerryCellLocator::EvaluateCandidates(const ferry_locator *tree, const double x[3],
                                                  double tol2, vtkGenericCell *cell)
{
    WeightSpace weights(MaxCellSize);
    if (!FERRY_VTK_SINCE(7))
        return FindClosest(tree, DataSet, x, 0, INFINITY, true, cell, weights.Data()).Cell;
    tol2 = std::fmax(tol2, 0);
    return FindClosest(tree, DataSet, x, std::sqrt(tol2), tol2, false, cell, weights.Data()).Cell;
}

vtkIdType vtkFerryCellLocator::FindCell(double x[3], double tol2, vtkGenericCell *cell, int &subId,
                                        double pcoords[3], double *weights)
{
    const ferry_locator *tree = GetFerryLocator();
    int64_t holder = -1;
    if (!tree ||
        !Succeeded(ferry_locator_locate_cell(tree, x, FERRY_DEFAULT_TOLERANCE, &holder, pcoords)))
        return -1;
    if (holder >= 0) {
        DataSet->GetCell(holder, cell);
        subId = 0;
        double closest[3];
        double distance2;
        if (HasParts(cell->GetCellType()))
            cell->EvaluatePosition(x, closest, subId, pcoords, distance2, weights);
        else
            cell->InterpolateFunctions(pcoords, weights);
        return holder;
    }

    const vtkIdType id = EvaluateCandidates(tree, x, tol2, cell);
    if (id >= 0) {
        double closest[3];
        double dist2;
        DataSet->GetCell(id, cell);
        cell->EvaluatePosition(x, closest, subId, pcoords, dist2, weights);
    }
    return id;
}

vtkIdType vtkFerryCellLocator::FindClosestPointWithinRadius(double x[3], double radius,
                                                            double closestPoint[3],
                                                            vtkGenericCell *cell, vtkIdType &cellId,
                                                            int &subId, double &dist2, int &inside)
{
    cellId = -1;
    const ferry_locator *tree = GetFerryLocator();
    if (!tree || !(radius >= 0))
        return 0;
    WeightSpace weights(MaxCellSize);
    const Evaluation best =
        FindClosest(tree, DataSet, x, radius, radius * radius, false, cell, weights.Data());
    if (best.Cell < 0)
        return 0;
    DataSet->GetCell(best.Cell, cell);
    std::copy_n(best.Closest, 3, closestPoint);
    cellId = best.Cell;
    subId = best.SubId;
    dist2 = best.Distance2;
    inside = best.Inside;
    return 1;
}

void vtkFerryCellLocator::FindClosestPoint(const double x[3], double closestPoint[3],
                                           vtkGenericCell *cell, vtkIdType &cellId, int &subId,
                                           double &dist2)
{
    double point[] = {x[0], x[1], x[2]};
    int inside;
    FindClosestPointWithinRadius(point, INFINITY, closestPoint, cell, cellId, subId, dist2, inside);
}

#if FERRY_VTK_SINCE(7)
bool vtkFerryCellLocator::InsideCellBounds(double x[3], vtkIdType cellId, double tol)
{
#else
bool vtkFerryCellLocator::InsideCellBounds(double x[3], vtkIdType cellId)
{
    const double tol = 0;
#endif
    double bounds[6];
    const double margins[] = {tol, tol, tol};
    DataSet->GetCellBounds(cellId, bounds);
    return vtkMath::PointIsWithinBounds(x, bounds, margins);
}

#if !FERRY_VTK_SINCE(2)
vtkIdType vtkFerryCellLocator::FindCell(double x[3])
{
    BuildLocator();
    double pcoords[3];
    return FindCell(x, 0, GenericCell, pcoords, WeightSpace(MaxCellSize).Data());
}

vtkIdType vtkFerryCellLocator::FindCell(double x[3], double tol2, vtkGenericCell *cell,
                                        double pcoords[3], double *weights)
{
    int subId;
    return FindCell(x, tol2, cell, subId, pcoords, weights);
}
#endif
