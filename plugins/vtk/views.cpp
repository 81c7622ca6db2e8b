#include "views.h"

#include <vtkCellArray.h>
#include <vtkDoubleArray.h>
#include <vtkIdList.h>
#include <vtkIdTypeArray.h>
#include <vtkNew.h>
#include <vtkUnsignedCharArray.h>
#include <vtkUnstructuredGrid.h>
#include <vtkVersionMacros.h>

namespace ferry_vtk
{
namespace
{

// Null unless the array holds packed values of this type.
template <typename Value> Value *PackedValues(vtkDataArray *array)
{
    auto *packed = vtkAOSDataArrayTemplate<Value>::FastDownCast(array);
    return packed ? packed->GetPointer(0) : nullptr;
}

// An array that has memory even when it is empty, for Ferry reads no memory as no array.
template <typename Value> vtkSmartPointer<vtkDataArray> PackedCopy(vtkDataArray *source)
{
    auto copy = vtkSmartPointer<vtkAOSDataArrayTemplate<Value>>::New();
    if (source->GetNumberOfValues() > 0)
        copy->DeepCopy(source);
    else
        copy->SetNumberOfValues(1);
    return copy;
}

vtkDataArray *CellTypesOf(vtkUnstructuredGrid *grid)
{
#if VTK_MAJOR_VERSION * 100 + VTK_MINOR_VERSION >= 906
    return grid->GetCellTypes();
#else
    return grid->GetCellTypesArray();
#endif
}

} // namespace

ArrayView ArrayView::Rows(vtkDataArray *reals)
{
    ArrayView view;
    view.Array.rank = 2;
    view.Array.shape[0] = reals->GetNumberOfTuples();
    view.Array.shape[1] = reals->GetNumberOfComponents();
    view.Storage = reals;
    view.Array.type = FERRY_FLOAT32;
    view.Array.data = PackedValues<float>(reals);
    if (!view.Array.data) {
        if (!PackedValues<double>(reals))
            view.Storage = PackedCopy<double>(reals);
        view.Array.type = FERRY_FLOAT64;
        view.Array.data = PackedValues<double>(view.Storage);
    }
    return view;
}

ArrayView ArrayView::List(vtkDataArray *indices)
{
    ArrayView view;
    view.Array.rank = 1;
    view.Array.shape[0] = indices->GetNumberOfValues();
    view.Storage = indices;
    if (auto *bytes = PackedValues<vtkTypeUInt8>(indices)) {
        view.Array.type = FERRY_UINT8;
        view.Array.data = bytes;
    } else if (auto *narrow = PackedValues<vtkTypeInt32>(indices)) {
        view.Array.type = FERRY_INT32;
        view.Array.data = narrow;
    } else {
        if (!PackedValues<vtkTypeInt64>(indices))
            view.Storage = PackedCopy<vtkTypeInt64>(indices);
        view.Array.type = FERRY_INT64;
        view.Array.data = PackedValues<vtkTypeInt64>(view.Storage);
    }
    return view;
}

ArrayView PointsOf(vtkDataSet *dataSet)
{
    auto *pointSet = vtkPointSet::SafeDownCast(dataSet);
    if (pointSet && pointSet->GetPoints())
        return ArrayView::Rows(pointSet->GetPoints()->GetData());

    vtkNew<vtkDoubleArray> points;
    points->SetNumberOfComponents(3);
    points->SetNumberOfTuples(dataSet->GetNumberOfPoints());
    for (vtkIdType point = 0; point < points->GetNumberOfTuples(); point++)
        dataSet->GetPoint(point, points->GetPointer(3 * point));
    return ArrayView::Rows(points);
}

MeshView::MeshView(vtkDataSet *dataSet) : Points(PointsOf(dataSet))
{
    vtkUnsignedCharArray *ghosts = dataSet->GetCellGhostArray();
    if (ghosts && ghosts->GetNumberOfValues() == dataSet->GetNumberOfCells())
        Ghosts = ArrayView::List(ghosts);
    auto *grid = vtkUnstructuredGrid::SafeDownCast(dataSet);
    if (!grid || grid->GetNumberOfCells() == 0) {
        CopyCells(dataSet);
        return;
    }
    Connectivity = ArrayView::List(grid->GetCells()->GetConnectivityArray());
    Offsets = ArrayView::List(grid->GetCells()->GetOffsetsArray());
    Types = ArrayView::List(CellTypesOf(grid));
#if VTK_MAJOR_VERSION * 100 + VTK_MINOR_VERSION >= 904
    if (grid->GetPolyhedronFaces())
#else
    if (grid->GetFaces())
#endif
        CopyFaces(grid);
}

void MeshView::CopyFaces(vtkUnstructuredGrid *grid)
{
    vtkNew<vtkIdTypeArray> points;
    vtkNew<vtkIdTypeArray> offsets;
    vtkNew<vtkIdTypeArray> ofCells;
    vtkNew<vtkIdList> stream; // the number of faces, then each one's size and points
    offsets->InsertNextValue(0);
    ofCells->InsertNextValue(0);
    for (vtkIdType cell = 0, count = grid->GetNumberOfCells(); cell < count; cell++) {
        stream->Reset();
        if (grid->GetCellType(cell) == VTK_POLYHEDRON)
            grid->GetFaceStream(cell, stream);
        for (vtkIdType at = 1; at < stream->GetNumberOfIds();) {
            for (vtkIdType left = stream->GetId(at++); left > 0; left--)
                points->InsertNextValue(stream->GetId(at++));
            offsets->InsertNextValue(points->GetNumberOfValues());
        }
        ofCells->InsertNextValue(offsets->GetNumberOfValues() - 1);
    }
    Faces = ArrayView::List(points);
    FaceOffsets = ArrayView::List(offsets);
    CellFaces = ArrayView::List(ofCells);
}

void MeshView::CopyCells(vtkDataSet *dataSet)
{
    vtkNew<vtkIdTypeArray> connectivity;
    vtkNew<vtkIdTypeArray> offsets;
    vtkNew<vtkUnsignedCharArray> types;
    vtkNew<vtkIdList> corners;
    offsets->InsertNextValue(0);
    for (vtkIdType cell = 0, count = dataSet->GetNumberOfCells(); cell < count; cell++) {
        const int type = dataSet->GetCellType(cell);
        if (type != VTK_EMPTY_CELL) { // which blanked and deleted cells are
            dataSet->GetCellPoints(cell, corners);
            for (const vtkIdType corner : *corners)
                connectivity->InsertNextValue(corner);
        }
        offsets->InsertNextValue(connectivity->GetNumberOfValues());
        types->InsertNextValue(type);
    }
    Connectivity = ArrayView::List(connectivity);
    Offsets = ArrayView::List(offsets);
    Types = ArrayView::List(types);
}

ferry_mesh MeshView::Mesh() const
{
    ferry_mesh mesh{};
    mesh.size = sizeof mesh;
    mesh.points = Points.Array;
    mesh.connectivity = Connectivity.Array;
    mesh.offsets = Offsets.Array;
    mesh.types = Types.Array;
    mesh.faces = Faces.Array;
    mesh.face_offsets = FaceOffsets.Array;
    mesh.cell_faces = CellFaces.Array;
    mesh.ghosts = Ghosts.Array;
    return mesh;
}

} // namespace ferry_vtk
