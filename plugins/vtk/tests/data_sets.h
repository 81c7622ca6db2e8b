// Small data sets of every kind, and seeded queries on them.
#ifndef FERRY_VTK_TESTS_DATA_SETS_H
#define FERRY_VTK_TESTS_DATA_SETS_H

#include <vtkDataSet.h>
#include <vtkIdList.h>
#include <vtkSmartPointer.h>

#include <array>
#include <random>
#include <string>
#include <vector>

using Ids = std::vector<vtkIdType>;
using Point = std::array<double, 3>;
using Box = std::array<double, 6>;

const std::vector<std::string> &DataSetNames();

// Each has the point field "field", which is linear in the coordinates.
vtkSmartPointer<vtkDataSet> MakeDataSet(const std::string &name);

Ids Sorted(vtkIdList *list);

// The cells that can be found, with the bounds of their points.
std::vector<std::pair<vtkIdType, Box>> CellBounds(vtkDataSet *dataSet);

Ids CellsOverlapping(vtkDataSet *dataSet, const Box &box);

class Sampler
{
  public:
    explicit Sampler(vtkDataSet *dataSet);
    Point Around();      // in the data set's bounds, or a little outside
    Point InACell();     // well inside one
    Box TouchingACell(); // at one corner of its bounds

  private:
    double Uniform(double low, double high);

    vtkDataSet *DataSet;
    std::vector<std::pair<vtkIdType, Box>> Cells;
    std::mt19937_64 Random;
};

#endif
