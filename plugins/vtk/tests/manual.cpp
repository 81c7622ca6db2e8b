// The code in docs/vtk.md, which is written for VTK 9.7.
#include "data_sets.h"

#include <vtkFerryCellLocator.h>

#include <gtest/gtest.h>
#include <vtkDoubleArray.h>
#include <vtkProbeFilter.h>

#if FERRY_VTK_SINCE(7)
TEST(Manual, ItsCodeRuns)
{
    const vtkSmartPointer<vtkDataSet> grid = MakeDataSet("tetrahedra");
    double *box = grid->GetBounds();
    vtkNew<vtkIdList> list;
    vtkNew<vtkProbeFilter> probe;
#include "manual.inc"
    EXPECT_EQ(list->GetNumberOfIds(), grid->GetNumberOfCells());
    EXPECT_EQ(cells->GetNumberOfValues(), grid->GetNumberOfCells());
}
#endif
