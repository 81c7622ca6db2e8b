#include "data_sets.h"

#include <vtkBoundingBox.h>
#include <vtkCellArray.h>
#include <vtkCellTypeSource.h>
#include <vtkDoubleArray.h>
#include <vtkGenericCell.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkRectilinearGrid.h>
#include <vtkSOADataArrayTemplate.h>
#include <vtkSphereSource.h>
#include <vtkStripper.h>
#include <vtkStructuredGrid.h>
#include <vtkUnstructuredGrid.h>

#include <algorithm>
#include <functional>
#include <map>

namespace
{

using DataSet = vtkSmartPointer<vtkDataSet>;

void Shear(vtkPoints *points)
{
    for (vtkIdType i = 0; i < points->GetNumberOfPoints(); i++) {
        double p[3];
        points->GetPoint(i, p);
        points->SetPoint(i, p[0] + 0.25 * p[1], p[1] + 0.125 * p[2], 0.75 * p[2]);
    }
}

vtkSmartPointer<vtkUnstructuredGrid> Block(int type, bool sheared = true)
{
    vtkNew<vtkCellTypeSource> source;
    source->SetCellType(type);
    source->SetCellOrder(3);
    source->SetBlocksDimensions(4, 3, 3);
    source->Update();
    if (sheared)
        Shear(source->GetOutput()->GetPoints());
    return source->GetOutput();
}

// Hexahedra, every other one of which is a polyhedron; with points in separate arrays by axis.
DataSet Polyhedra()
{
    // Unsheared, as VTK can take a point elsewhere in a polyhedron's bounds to be inside it.
    const auto block = Block(VTK_HEXAHEDRON, false);
    auto grid = vtkSmartPointer<vtkUnstructuredGrid>::New();
    vtkNew<vtkSOADataArrayTemplate<double>> coordinates;
    coordinates->DeepCopy(block->GetPoints()->GetData());
    grid->SetPoints(vtkNew<vtkPoints>());
    grid->GetPoints()->SetData(coordinates);
    for (vtkIdType id = 0; id < block->GetNumberOfCells(); id++) {
        vtkCell *cell = block->GetCell(id);
        vtkNew<vtkIdList> faces;
        faces->InsertNextId(6);
        for (int face = 0; face < 6; face++) {
            faces->InsertNextId(4);
            for (const vtkIdType point : *cell->GetFace(face)->GetPointIds())
                faces->InsertNextId(point);
        }
        if (id % 2)
            grid->InsertNextCell(VTK_POLYHEDRON, faces);
        else
            grid->InsertNextCell(VTK_HEXAHEDRON, cell->GetPointIds());
    }
    return grid;
}

DataSet Sphere(bool strips)
{
    vtkNew<vtkSphereSource> sphere;
    sphere->SetThetaResolution(14);
    sphere->SetPhiResolution(11);
    vtkNew<vtkStripper> stripper;
    stripper->SetInputConnection(sphere->GetOutputPort());
    stripper->SetMaximumLength(6);
    stripper->Update();
    return strips ? stripper->GetOutput() : sphere->GetOutput();
}

// A vertex, a line, and a polygon with more corners than a stack array of weights holds.
DataSet Disc()
{
    const int corners = 100;
    auto data = vtkSmartPointer<vtkPolyData>::New();
    data->SetPoints(vtkNew<vtkPoints>());
    data->AllocateEstimate(3, corners);
    vtkNew<vtkIdList> rim;
    for (int i = 0; i < corners; i++) {
        const double angle = 2 * M_PI * i / corners;
        rim->InsertNextId(data->GetPoints()->InsertNextPoint(cos(angle), sin(angle), 0));
    }
    const vtkIdType above[] = {data->GetPoints()->InsertNextPoint(0, 0, 1),
                               data->GetPoints()->InsertNextPoint(0, 0, 2),
                               data->GetPoints()->InsertNextPoint(1, 0, 2)};
    data->InsertNextCell(VTK_VERTEX, 1, above);
    data->InsertNextCell(VTK_LINE, 2, above + 1);
    data->InsertNextCell(VTK_POLYGON, rim);
    return data;
}

DataSet Image(bool turned)
{
    auto image = vtkSmartPointer<vtkImageData>::New();
    image->SetExtent(1, 5, -2, 2, 0, 3);
    image->SetSpacing(0.5, 0.25, 1);
    if (turned)
        image->SetDirectionMatrix(0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1);
    return image;
}

DataSet Rectilinear()
{
    vtkNew<vtkDoubleArray> steps;
    for (const double step : {0.0, 0.01, 0.5, 2.0})
        steps->InsertNextValue(step);
    auto grid = vtkSmartPointer<vtkRectilinearGrid>::New();
    grid->SetDimensions(4, 4, 4);
    grid->SetXCoordinates(steps);
    grid->SetYCoordinates(steps);
    grid->SetZCoordinates(steps);
    return grid;
}

DataSet Blanked()
{
    const DataSet image = Image(false);
    auto grid = vtkSmartPointer<vtkStructuredGrid>::New();
    grid->SetDimensions(5, 5, 4);
    grid->SetPoints(vtkNew<vtkPoints>());
    for (vtkIdType i = 0; i < image->GetNumberOfPoints(); i++)
        grid->GetPoints()->InsertNextPoint(image->GetPoint(i));
    Shear(grid->GetPoints());
    for (vtkIdType cell = 1; cell < grid->GetNumberOfCells(); cell += 5)
        grid->BlankCell(cell);
    return grid;
}

const std::map<std::string, std::function<DataSet()>> &Makers()
{
    static const std::map<std::string, std::function<DataSet()>> makers = {
        {"tetrahedra", [] { return Block(VTK_TETRA); }},
        {"hexahedra", [] { return Block(VTK_HEXAHEDRON); }},
        {"wedges", [] { return Block(VTK_WEDGE); }},
        {"pyramids", [] { return Block(VTK_PYRAMID); }},
        {"quads", [] { return Block(VTK_QUAD); }},
        {"prisms", [] { return Block(VTK_HEXAGONAL_PRISM); }},
        {"quadratic", [] { return Block(VTK_QUADRATIC_HEXAHEDRON); }},
        {"lagrange", [] { return Block(VTK_LAGRANGE_QUADRILATERAL); }},
        {"polyhedra", Polyhedra},
        {"triangles", [] { return Sphere(false); }},
        {"strips", [] { return Sphere(true); }},
        {"disc", Disc},
        {"image", [] { return Image(false); }},
        {"turned", [] { return Image(true); }},
        {"rectilinear", Rectilinear},
        {"blanked", Blanked},
    };
    return makers;
}

} // namespace

const std::vector<std::string> &DataSetNames()
{
    static std::vector<std::string> names;
    if (names.empty())
        for (const auto &maker : Makers())
            names.push_back(maker.first);
    return names;
}

DataSet MakeDataSet(const std::string &name)
{
    DataSet dataSet = Makers().at(name)();
    vtkNew<vtkDoubleArray> field;
    field->SetName("field");
    for (vtkIdType i = 0; i < dataSet->GetNumberOfPoints(); i++) {
        const double *p = dataSet->GetPoint(i);
        field->InsertNextValue(7 + p[0] - 2 * p[1] + 3 * p[2]);
    }
    dataSet->GetPointData()->AddArray(field);
    return dataSet;
}

Ids Sorted(vtkIdList *list)
{
    Ids ids(list->begin(), list->end());
    std::sort(ids.begin(), ids.end());
    return ids;
}

std::vector<std::pair<vtkIdType, Box>> CellBounds(vtkDataSet *dataSet)
{
    std::vector<std::pair<vtkIdType, Box>> cells;
    vtkNew<vtkIdList> corners;
    for (vtkIdType id = 0; id < dataSet->GetNumberOfCells(); id++) {
        if (dataSet->GetCellType(id) == VTK_EMPTY_CELL)
            continue;
        vtkBoundingBox box;
        dataSet->GetCellPoints(id, corners);
        for (const vtkIdType corner : *corners)
            box.AddPoint(dataSet->GetPoint(corner));
        cells.emplace_back(id, Box{});
        box.GetBounds(cells.back().second.data());
    }
    return cells;
}

Ids CellsOverlapping(vtkDataSet *dataSet, const Box &box)
{
    Ids ids;
    for (const auto &[id, b] : CellBounds(dataSet))
        if (b[0] <= box[1] && box[0] <= b[1] && b[2] <= box[3] && box[2] <= b[3] &&
            b[4] <= box[5] && box[4] <= b[5])
            ids.push_back(id);
    return ids;
}

Sampler::Sampler(vtkDataSet *dataSet)
    : DataSet(dataSet), Cells(CellBounds(dataSet)), Random(dataSet->GetNumberOfPoints())
{
}

double Sampler::Uniform(double low, double high)
{
    return std::uniform_real_distribution<double>(low, high)(Random);
}

Point Sampler::Around()
{
    const double *b = DataSet->GetBounds();
    return {Uniform(b[0] - 0.3, b[1] + 0.3), Uniform(b[2] - 0.3, b[3] + 0.3),
            Uniform(b[4] - 0.3, b[5] + 0.3)};
}

Point Sampler::InACell()
{
    vtkNew<vtkGenericCell> cell;
    DataSet->GetCell(Cells[Random() % Cells.size()].first, cell);
    double pcoords[3];
    int subId = cell->GetParametricCenter(pcoords);
    for (int axis = 0; axis < cell->GetCellDimension(); axis++)
        pcoords[axis] += Uniform(-0.05, 0.05);
    std::vector<double> weights(cell->GetNumberOfPoints());
    Point x;
    cell->EvaluateLocation(subId, pcoords, x.data(), weights.data());
    // VTK evaluates voxels as if they were aligned with the axes, which a turned image's are not.
    if (cell->GetCellType() == VTK_VOXEL) {
        x = {};
        for (int corner = 0; corner < 8; corner++)
            for (int axis = 0; axis < 3; axis++)
                x[axis] += weights[corner] * cell->GetPoints()->GetPoint(corner)[axis];
    }
    return x;
}

Box Sampler::TouchingACell()
{
    const Box &b = Cells[Random() % Cells.size()].second;
    return {b[1], b[1] + Uniform(0, 1), b[3], b[3] + Uniform(0, 1), b[5], b[5] + Uniform(0, 1)};
}
