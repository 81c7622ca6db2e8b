// Queries that need only the cells' bounds, one at a time.
#include "vtkFerryCellLocator.h"

#include "visit.h"

#include <vtkIdList.h>

#include <cmath>

void vtkFerryCellLocator::FindByBounds(ferry_shape shape, const double *query, double margin,
                                       vtkIdList *cells)
{
    if (!cells)
        return;
    cells->Reset();
    if (const ferry_locator *tree = GetFerryLocator()) {
        Succeeded(ferry_vtk::Visit(tree, shape, query, margin, [cells](int64_t cell) {
            cells->InsertNextId(cell);
            return true;
        }));
    }
}

void vtkFerryCellLocator::FindCellsWithinBounds(double *bounds, vtkIdList *cells)
{
    FindByBounds(FERRY_SHAPE_BOX, bounds, 0, cells);
}

void vtkFerryCellLocator::FindCellsAlongPlane(const double origin[3], const double normal[3],
                                              double tol, vtkIdList *cells)
{
    const double plane[] = {origin[0], origin[1], origin[2], normal[0], normal[1], normal[2]};
    FindByBounds(FERRY_SHAPE_PLANE, plane, std::fmax(tol, 0), cells);
}
