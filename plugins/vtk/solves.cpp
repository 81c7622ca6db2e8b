// Batches of closest points, rays and samples.
#include "views.h"
#include "vtkFerryCellLocator.h"

#include <vtkCellData.h>
#include <vtkCharArray.h>
#include <vtkDoubleArray.h>
#include <vtkNew.h>
#include <vtkPointData.h>

#include <cstring>
#include <vector>

using ferry_vtk::Allocate;
using ferry_vtk::ArrayView;

namespace
{

// The outputs of closest points or rays. A failure leaves them empty.
class Contacts
{
  public:
    Contacts(vtkIdTypeArray *cells, vtkDoubleArray *points, vtkDoubleArray *distances)
        : Cells(cells), Points(points), Distances(distances)
    {
    }

    ferry_contacts Allocate(vtkIdType count) const
    {
        ferry_contacts contacts{};
        contacts.size = sizeof contacts;
        contacts.cells = ferry_vtk::Allocate(Cells, ferry_vtk::IdType, count);
        contacts.points = ferry_vtk::Allocate(Points, FERRY_FLOAT64, count, 3);
        contacts.distances = ferry_vtk::Allocate(Distances, FERRY_FLOAT64, count);
        return contacts;
    }

    bool KeepIf(bool succeeded) const
    {
        if (!succeeded)
            Allocate(0);
        return succeeded;
    }

  private:
    vtkIdTypeArray *Cells;
    vtkDoubleArray *Points;
    vtkDoubleArray *Distances;
};

// A data set's arrays, and new ones for their samples.
struct Fields {
    std::vector<ArrayView> Values;
    std::vector<ferry_field> List;
    vtkNew<vtkFieldData> Samples;

    void Add(vtkFieldData *data, bool onCells, vtkIdType count)
    {
        for (int index = 0; index < data->GetNumberOfArrays(); index++) {
            vtkDataArray *array = data->GetArray(index);
            const char *name = array ? array->GetName() : nullptr;
            if (!name || std::strcmp(name, vtkDataSetAttributes::GhostArrayName()) == 0)
                continue;
            vtkNew<vtkDoubleArray> samples;
            samples->SetName(
                (name + std::string(Samples->HasArray(name) ? " (cells)" : "")).c_str());
            Samples->AddArray(samples);
            ferry_field field{};
            field.values = Values.emplace_back(ArrayView::Rows(array)).Array;
            field.samples =
                Allocate(samples.Get(), FERRY_FLOAT64, count, array->GetNumberOfComponents());
            field.values.rank = field.samples.rank;
            field.on_cells = onCells;
            List.push_back(field);
        }
    }
};

} // namespace

bool vtkFerryCellLocator::BatchFindClosestPoint(vtkDataArray *points, double radius, bool isSigned,
                                                vtkIdTypeArray *cells, vtkDoubleArray *closest,
                                                vtkDoubleArray *distances)
{
    if (!HasOutputs({cells, closest, distances}))
        return false;
    const Contacts results(cells, closest, distances);
    const ferry_locator *tree = BeginBatch(points);
    if (!tree)
        return results.KeepIf(false);
    ferry_closest_options options{};
    options.size = sizeof options;
    options.radius = radius;
    options.has_radius = true;
    options.is_signed = isSigned;
    const ArrayView rows = ArrayView::Rows(points);
    const ferry_contacts contacts = results.Allocate(points->GetNumberOfTuples());
    return results.KeepIf(Succeeded(ferry_locator_closest(tree, &rows.Array, &options, &contacts)));
}

bool vtkFerryCellLocator::BatchIntersectWithRay(vtkDataArray *origins, vtkDataArray *directions,
                                                double tMax, vtkIdTypeArray *cells,
                                                vtkDoubleArray *points, vtkDoubleArray *t)
{
    if (!HasOutputs({cells, points, t}))
        return false;
    const Contacts results(cells, points, t);
    const ferry_locator *tree = BeginBatch(directions ? origins : nullptr);
    if (!tree || !directions)
        return results.KeepIf(false);
    ferry_intersect_options options{};
    options.size = sizeof options;
    options.t_max = tMax;
    options.has_t_max = true;
    const ArrayView from = ArrayView::Rows(origins);
    const ArrayView along = ArrayView::Rows(directions);
    const ferry_contacts contacts = results.Allocate(origins->GetNumberOfTuples());
    return results.KeepIf(
        Succeeded(ferry_locator_intersect(tree, &from.Array, &along.Array, &options, &contacts)));
}

bool vtkFerryCellLocator::BatchSample(vtkDataArray *points, double snap, vtkFieldData *samples)
{
    if (!HasOutputs({samples}))
        return false;
    const ferry_locator *tree = BeginBatch(points);
    if (!tree || !DataSet)
        return false;
    const vtkIdType count = points->GetNumberOfTuples();
    Fields fields;
    fields.Add(DataSet->GetPointData(), false, count);
    fields.Add(DataSet->GetCellData(), true, count);

    ferry_sample_options options{};
    options.size = sizeof options;
    options.snap = snap;
    const ArrayView rows = ArrayView::Rows(points);
    std::vector<int32_t> cells(count + 1);
    const ferry_array found = ferry_vtk::ListOf(cells.data(), FERRY_INT32, count);
    if (!Succeeded(ferry_locator_sample(tree, &rows.Array, fields.List.data(),
                                        static_cast<int64_t>(fields.List.size()), &options,
                                        &found)))
        return false;

    vtkNew<vtkCharArray> valid;
    valid->SetName("vtkValidPointMask");
    valid->SetNumberOfValues(count);
    for (vtkIdType i = 0; i < count; i++)
        valid->SetValue(i, cells[i] >= 0 ? 1 : 0);
    for (int index = 0; index < fields.Samples->GetNumberOfArrays(); index++)
        samples->AddArray(fields.Samples->GetAbstractArray(index));
    samples->AddArray(valid);
    return true;
}
