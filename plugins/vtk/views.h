// VTK's arrays and data sets, as Ferry takes them.
#ifndef FERRY_VTK_VIEWS_H
#define FERRY_VTK_VIEWS_H

#include <ferry/cells.h>

#include <vtkDataArray.h>
#include <vtkDataSet.h>
#include <vtkSmartPointer.h>

class vtkUnstructuredGrid;

namespace ferry_vtk
{

constexpr ferry_type IdType = sizeof(vtkIdType) == 8 ? FERRY_INT64 : FERRY_INT32;

// An array's own memory if Ferry can read that, or else a copy.
class ArrayView
{
  public:
    ArrayView() = default;
    static ArrayView Rows(vtkDataArray *reals);   // [tuples, components]
    static ArrayView List(vtkDataArray *indices); // [values]

    ferry_array Array{};

  private:
    vtkSmartPointer<vtkDataArray> Storage;
};

inline ferry_array ListOf(void *data, ferry_type type, int64_t count)
{
    ferry_array list{};
    list.data = data;
    list.type = type;
    list.rank = 1;
    list.shape[0] = count;
    return list;
}

// Sizes an output, and gives its memory: [tuples] for one component, else [tuples, components].
template <typename Array>
ferry_array Allocate(Array *array, ferry_type type, vtkIdType tuples, int components = 1)
{
    array->SetNumberOfComponents(components);
    array->SetNumberOfTuples(tuples);
    array->Modified();
    ferry_array view = ListOf(array->GetPointer(0), type, tuples);
    view.rank = components > 1 ? 2 : 1;
    view.shape[1] = components > 1 ? components : 0;
    return view;
}

ArrayView PointsOf(vtkDataSet *dataSet);

class MeshView
{
  public:
    explicit MeshView(vtkDataSet *dataSet);
    ferry_mesh Mesh() const;

  private:
    void CopyCells(vtkDataSet *dataSet);
    void CopyFaces(vtkUnstructuredGrid *grid);

    ArrayView Points, Connectivity, Offsets, Types, Faces, FaceOffsets, CellFaces, Ghosts;
};

} // namespace ferry_vtk

#endif
