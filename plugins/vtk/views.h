// VTK's arrays and data sets, as Ferry takes them.
#ifndef FERRY_VTK_VIEWS_H
#define FERRY_VTK_VIEWS_H

#include <ferry/cells.h>

#include <vtkDataArray.h>
#include <vtkDataSet.h>
#include <vtkSmartPointer.h>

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

ArrayView PointsOf(vtkDataSet *dataSet);

class MeshView
{
  public:
    explicit MeshView(vtkDataSet *dataSet);
    ferry_mesh Mesh() const;

  private:
    void CopyCells(vtkDataSet *dataSet);

    ArrayView Points, Connectivity, Offsets, Types;
};

} // namespace ferry_vtk

#endif
