// Finds the cells of a grid in one box, and then in a batch of boxes.
#include <vtkFerryCellLocator.h>

#include <vtkDoubleArray.h>
#include <vtkIdList.h>
#include <vtkIdTypeArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>

#include <iostream>

int main()
{
    vtkNew<vtkImageData> grid;
    grid->SetDimensions(21, 21, 21);
    vtkNew<vtkFerryCellLocator> locator;
    locator->SetDataSet(grid);

    double box[] = {0.5, 1.5, 0.5, 1.5, 0.5, 1.5};
    vtkNew<vtkIdList> list;
    locator->FindCellsWithinBounds(box, list);

    vtkNew<vtkDoubleArray> boxes;
    boxes->SetNumberOfComponents(6);
    for (int x = 1; x <= 10; x++)
        boxes->InsertNextTuple6(x - 0.5, x + 0.5, 0.5, 1.5, 0.5, 1.5);
    vtkNew<vtkIdTypeArray> offsets;
    vtkNew<vtkIdTypeArray> cells;
    if (!locator->BatchFindCellsWithinBounds(boxes, offsets, cells))
        return 1;

    // Each box surrounds a point of the grid, where eight cells meet.
    std::cout << "one box: " << list->GetNumberOfIds()
              << " cells; ten boxes: " << cells->GetNumberOfValues() << " cells\n";
    return list->GetNumberOfIds() == 8 && offsets->GetValue(10) == 80 ? 0 : 1;
}
