// Batched queries, on the locator's device.
#include "views.h"
#include "vtkFerryCellLocator.h"

#include <vtkGenericCell.h>
#include <vtkIdTypeArray.h>
#include <vtkNew.h>
#include <vtkSMPTools.h>

#include <algorithm>
#include <vector>

using ferry_vtk::ArrayView;
using ferry_vtk::ListOf;

namespace
{

vtkIdType *Resize(vtkIdTypeArray *array, vtkIdType count)
{
    array->SetNumberOfComponents(1);
    array->SetNumberOfValues(count);
    array->Modified();
    return array->GetPointer(0);
}

template <typename Value> void Assign(vtkIdTypeArray *array, const void *values, vtkIdType count)
{
    std::copy_n(static_cast<const Value *>(values), count, Resize(array, count));
}

} // namespace

// Python passes None as a null pointer.
bool vtkFerryCellLocator::HasOutputs(std::initializer_list<const void *> outputs)
{
    const bool hasAll = std::find(outputs.begin(), outputs.end(), nullptr) == outputs.end();
    if (!hasAll)
        vtkErrorMacro("an argument for the results is null");
    return hasAll;
}

const ferry_locator *vtkFerryCellLocator::BeginBatch(vtkDataArray *queries)
{
    if (!queries) {
        vtkErrorMacro("the array of queries is null");
        return nullptr;
    }
    return GetFerryLocator();
}

bool vtkFerryCellLocator::FindBatch(ferry_shape shape, vtkDataArray *queries, double margin,
                                    vtkIdTypeArray *offsets, vtkIdTypeArray *cells)
{
    if (!HasOutputs({offsets, cells}))
        return false;
    offsets->Reset();
    cells->Reset();
    const ferry_locator *tree = BeginBatch(queries);
    ferry_hits *hits = nullptr;
    if (!tree || !Succeeded(ferry_hits_create(&hits)))
        return false;
    const std::unique_ptr<ferry_hits, void (*)(ferry_hits *)> owner(hits, ferry_hits_destroy);

    const ArrayView rows = ArrayView::Rows(queries);
    ferry_find_options options{};
    options.size = sizeof options;
    options.margin = margin;
    ferry_array starts;
    ferry_array ids;
    if (!Succeeded(ferry_locator_find(tree, shape, &rows.Array, &options, hits)) ||
        !Succeeded(ferry_hits_get(hits, &starts, &ids)))
        return false;
    Assign<int64_t>(offsets, starts.data, starts.shape[0]);
    Assign<int32_t>(cells, ids.data, ids.shape[0]);
    return true;
}

bool vtkFerryCellLocator::BatchFindCellsWithinBounds(vtkDataArray *boxes, vtkIdTypeArray *offsets,
                                                     vtkIdTypeArray *cells)
{
    return FindBatch(FERRY_SHAPE_BOX, boxes, 0, offsets, cells);
}

bool vtkFerryCellLocator::BatchFindCellsAlongLines(vtkDataArray *lines, double tol,
                                                   vtkIdTypeArray *offsets, vtkIdTypeArray *cells)
{
    return FindBatch(FERRY_SHAPE_SEGMENT, lines, tol, offsets, cells);
}

bool vtkFerryCellLocator::BatchFindCellsWithinSpheres(vtkDataArray *spheres,
                                                      vtkIdTypeArray *offsets,
                                                      vtkIdTypeArray *cells)
{
    return FindBatch(FERRY_SHAPE_SPHERE, spheres, 0, offsets, cells);
}

bool vtkFerryCellLocator::BatchFindCellsAlongPlanes(vtkDataArray *planes, double tol,
                                                    vtkIdTypeArray *offsets, vtkIdTypeArray *cells)
{
    return FindBatch(FERRY_SHAPE_PLANE, planes, tol, offsets, cells);
}

bool vtkFerryCellLocator::BatchCountCellsWithinBounds(vtkDataArray *boxes, vtkIdTypeArray *counts)
{
    if (!HasOutputs({counts}))
        return false;
    counts->Reset();
    const ferry_locator *tree = BeginBatch(boxes);
    if (!tree)
        return false;
    const ArrayView rows = ArrayView::Rows(boxes);
    const vtkIdType count = boxes->GetNumberOfTuples();
    std::vector<int64_t> wide(count + 1);
    const ferry_array target = ListOf(wide.data(), FERRY_INT64, count);
    if (!Succeeded(ferry_locator_count(tree, FERRY_SHAPE_BOX, &rows.Array, nullptr, &target)))
        return false;
    Assign<int64_t>(counts, wide.data(), count);
    return true;
}

bool vtkFerryCellLocator::BatchFindCell(vtkDataArray *points, double tol2, vtkIdTypeArray *cells)
{
    if (!HasOutputs({cells}))
        return false;
    cells->Reset();
    const ferry_locator *tree = BeginBatch(points);
    if (!tree)
        return false;
    const ArrayView rows = ArrayView::Rows(points);
    const vtkIdType count = points->GetNumberOfTuples();
    vtkIdType *ids = Resize(cells, count);

    ferry_locate_options options{};
    options.size = sizeof options;
    options.allow_undecided = true;
    ferry_locations locations{};
    locations.size = sizeof locations;
    locations.cells = ListOf(ids, ferry_vtk::IdType, count);
    if (count > 0 && !Succeeded(ferry_locator_locate(tree, &rows.Array, &options, &locations))) {
        cells->Reset();
        return false;
    }

    vtkSMPTools::For(0, count, [&](vtkIdType begin, vtkIdType end) {
        vtkNew<vtkGenericCell> cell;
        for (vtkIdType i = begin; i < end; i++) {
            if (ids[i] >= 0)
                continue;
            double x[3] = {};
            points->GetTuple(i, x);
            ids[i] = EvaluateCandidates(tree, x, tol2, cell);
        }
    });
    return true;
}
