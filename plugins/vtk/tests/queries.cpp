// Each query, on each kind of data set, against trying every cell.
#include "data_sets.h"

#include <vtkFerryCellLocator.h>

#include <gtest/gtest.h>
#include <vtkDoubleArray.h>
#include <vtkGenericCell.h>
#include <vtkIdTypeArray.h>
#include <vtkMath.h>
#include <vtkNew.h>
#include <vtkObjectFactory.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkProbeFilter.h>
#include <vtkStaticCellLocator.h>

#include <algorithm>
#include <cmath>

namespace
{

constexpr int Trials = 40;

class Queries : public testing::TestWithParam<std::string>
{
  protected:
    void SetUp() override
    {
        Own->SetDataSet(DataSet);
    }

    // The t of each cell that a line meets, nearest first.
    std::vector<std::pair<double, vtkIdType>> EveryHit(const Point &from, const Point &to)
    {
        std::vector<std::pair<double, vtkIdType>> hits;
        for (const auto &entry : CellBounds(DataSet)) {
            double t;
            DataSet->GetCell(entry.first, Cell);
            if (Cell->IntersectWithLine(from.data(), to.data(), 0, t, X, Parametric, SubId))
                hits.emplace_back(t, entry.first);
        }
        std::sort(hits.begin(), hits.end());
        return hits;
    }

    // As VTK gives it, which also sets X to the closest point.
    double SquaredDistanceTo(vtkIdType id, const Point &x)
    {
        double dist2;
        DataSet->GetCell(id, Cell);
        const int inside = Cell->EvaluatePosition(x.data(), X, SubId, Parametric, dist2, Weights);
        return inside >= 0 ? dist2 : INFINITY;
    }

    vtkSmartPointer<vtkDataSet> DataSet = MakeDataSet(GetParam());
    Sampler Sample{DataSet};
    vtkNew<vtkFerryCellLocator> Own;
    vtkAbstractCellLocator *Locator = Own; // as VTK's filters call it
    vtkNew<vtkGenericCell> Cell;
    vtkNew<vtkIdList> List;
    double X[3] = {};
    double Parametric[3] = {};
    double Weights[100] = {};
    int SubId = 0;
};

TEST_P(Queries, BoxesFindExactlyTheOverlappingCellsAndResetTheList)
{
    for (int trial = 0; trial < Trials; trial++) {
        Box box = Sample.TouchingACell();
        if (trial % 2)
            box[0] = std::nextafter(box[0], INFINITY);
        Locator->FindCellsWithinBounds(box.data(), List);
        ASSERT_EQ(Sorted(List), CellsOverlapping(DataSet, box));
    }
}

TEST_P(Queries, FindCellFillsTheCellAndWeightsThatGiveThePointBack)
{
    for (int trial = 0; trial < Trials; trial++) {
        Point x = Sample.InACell();
        const vtkIdType id = Locator->FindCell(x.data(), 1e-12, Cell, Parametric, Weights);
        ASSERT_GE(id, 0);
        DataSet->GetCellPoints(id, List);
        ASSERT_EQ(Sorted(Cell->GetPointIds()), Sorted(List));
        EXPECT_TRUE(Locator->InsideCellBounds(x.data(), id));
        if (Cell->GetCellType() == VTK_TRIANGLE_STRIP || Cell->GetCellType() == VTK_POLYGON)
            continue; // VTK's own weights in these do not give the point back
        Point sum{};
        for (vtkIdType k = 0; k < Cell->GetNumberOfPoints(); k++)
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += Weights[k] * DataSet->GetPoint(Cell->GetPointId(k))[axis];
        ASSERT_LT(vtkMath::Distance2BetweenPoints(sum.data(), x.data()),
                  Cell->IsLinear() ? 1e-10 : 1e-6);
        if (Cell->GetCellDimension() == 3) {
            EXPECT_EQ(Locator->FindCell(x.data()), id);
        }
    }
    Point far = {100, 0, 0};
    EXPECT_EQ(Locator->FindCell(far.data()), -1);
    EXPECT_FALSE(Locator->InsideCellBounds(far.data(), 0));
}

TEST_P(Queries, LinesMeetTheCellsThatTheyMeetOneByOne)
{
    size_t total = 0;
    for (int trial = 0; trial < Trials; trial++) {
        const Point from = Sample.Around();
        const Point to = Sample.Around();
        const auto expected = EveryHit(from, to);
        total += expected.size();

        double t = -1;
        vtkIdType id = -1;
        ASSERT_EQ(
            Locator->IntersectWithLine(from.data(), to.data(), 0, t, X, Parametric, SubId, id),
            !expected.empty());
        if (!expected.empty()) {
            EXPECT_EQ(std::make_pair(t, id), expected[0]);
        }

        vtkNew<vtkPoints> points;
        Locator->IntersectWithLine(from.data(), to.data(), points, List);
        ASSERT_EQ(List->GetNumberOfIds(), expected.size());
        ASSERT_EQ(points->GetNumberOfPoints(), expected.size());
        for (size_t i = 0; i < expected.size(); i++)
            EXPECT_EQ(List->GetId(i), expected[i].second);
    }
    EXPECT_GT(total, 0U);
}

TEST_P(Queries, CandidatesAlongALineComeInOrder)
{
    const Point x = Sample.InACell();
    const double from[] = {9, x[1], x[2]};
    const double to[] = {-9, x[1], x[2]};
    const double tol = 0.013;
    Locator->FindCellsAlongLine(from, to, tol, List);
    ASSERT_EQ(Sorted(List),
              CellsOverlapping(DataSet, {-9, 9, x[1] - tol, x[1] + tol, x[2] - tol, x[2] + tol}));
    std::vector<double> sides;
    for (const vtkIdType id : *List)
        sides.push_back(DataSet->GetCell(id)->GetBounds()[1]);
    EXPECT_TRUE(std::is_sorted(sides.rbegin(), sides.rend()));
}

TEST_P(Queries, APlaneFindsTheBoundsThatItCuts)
{
    const Point x = Sample.InACell();
    const double normal[] = {0, 1, 0};
    Own->FindCellsAlongPlane(x.data(), normal, 0.013, List);
    EXPECT_EQ(Sorted(List), CellsOverlapping(DataSet, {-9, 9, x[1] - 0.013, x[1] + 0.013, -9, 9}));
}

double SquaredDistanceToBounds(const Box &bounds, const Point &x)
{
    double sum = 0;
    for (int axis = 0; axis < 3; axis++)
        sum += std::pow(x[axis] - std::clamp(x[axis], bounds[2 * axis], bounds[2 * axis + 1]), 2);
    return sum;
}

TEST_P(Queries, NoCellIsCloserThanTheClosest)
{
    for (int trial = 0; trial < Trials; trial++) {
        Point x = Sample.Around();
        // For some types VTK gives less than the distance to the bounds, which cannot be right.
        double least = INFINITY;
        for (const auto &[id, bounds] : CellBounds(DataSet))
            least = std::min(
                least, std::max(SquaredDistanceTo(id, x), SquaredDistanceToBounds(bounds, x)));

        double closest[3];
        double dist2;
        vtkIdType id;
        Locator->FindClosestPoint(x.data(), closest, id, SubId, dist2);
        ASSERT_GE(id, 0);
        ASSERT_LE(dist2, least * (1 + 1e-12));
        if (dist2 == 0) {
            ASSERT_EQ(SquaredDistanceTo(id, x), 0);
            continue;
        }
        if (DataSet->GetCellType(id) == VTK_POLYHEDRON) { // they are cubes
            ASSERT_NEAR(dist2, SquaredDistanceToBounds(CellBounds(DataSet)[id].second, x), 1e-12);
            ASSERT_NEAR(dist2, vtkMath::Distance2BetweenPoints(closest, x.data()), 1e-12);
        } else {
            ASSERT_EQ(dist2, SquaredDistanceTo(id, x));
            ASSERT_EQ(vtkMath::Distance2BetweenPoints(closest, X), 0);
        }
        const double enough = 1.01 * std::sqrt(least);
        EXPECT_TRUE(Locator->FindClosestPointWithinRadius(x.data(), enough, X, id, SubId, dist2));
        EXPECT_LE(dist2, enough * enough);
    }
    Point far = {100, 0, 0};
    double dist2;
    vtkIdType id;
    EXPECT_FALSE(Locator->FindClosestPointWithinRadius(far.data(), 50, X, id, SubId, dist2));
}

vtkSmartPointer<vtkPointData> Probe(vtkDataSet *source, vtkPoints *points,
                                    vtkAbstractCellLocator *locator)
{
    vtkNew<vtkPolyData> targets;
    targets->SetPoints(points);
    vtkNew<vtkProbeFilter> probe;
    probe->SetInputData(targets);
    probe->SetSourceData(source);
    // VTK's own locators differ on points that are outside by less than the tolerance.
    probe->ComputeToleranceOff();
    probe->SetTolerance(1e-6);
#if FERRY_VTK_SINCE(7)
    probe->SetCellLocator(locator);
#else
    probe->SetCellLocatorPrototype(locator);
#endif
    probe->Update();
    return probe->GetOutput()->GetPointData();
}

// Shows that a filter really uses the locator, or the copy that it makes of it.
class CountingLocator : public vtkFerryCellLocator
{
  public:
    static CountingLocator *New()
    {
        VTK_STANDARD_NEW_BODY(CountingLocator);
    }
    vtkTypeMacro(CountingLocator, vtkFerryCellLocator);

    using Superclass::FindCell;
    vtkIdType FindCell(double x[3], double tol2, vtkGenericCell *cell, int &subId,
                       double pcoords[3], double *weights) override
    {
        Calls++;
        return Superclass::FindCell(x, tol2, cell, subId, pcoords, weights);
    }

    static inline std::atomic<int> Calls;
};

TEST_P(Queries, TheProbeFilterGivesTheSameFieldAsWithVtksLocator)
{
    vtkNew<vtkPoints> points;
    points->SetDataTypeToDouble();
    // vtkStaticCellLocator can return a blanked cell, or a surface that is merely in the same bin.
    const bool anywhere = GetParam() != "blanked" && !DataSet->IsA("vtkPolyData");
    for (int trial = 0; trial < 10 * Trials; trial++)
        points->InsertNextPoint(
            (anywhere && trial % 2 ? Sample.Around() : Sample.InACell()).data());
    CountingLocator::Calls = 0;
    const auto ours = Probe(DataSet, points, vtkNew<CountingLocator>());
    EXPECT_EQ(CountingLocator::Calls > 0, DataSet->IsA("vtkPointSet"));
    const auto theirs = Probe(MakeDataSet(GetParam()), points, vtkNew<vtkStaticCellLocator>());

    int valid = 0;
    for (vtkIdType i = 0; i < points->GetNumberOfPoints(); i++) {
        const double mask = theirs->GetArray("vtkValidPointMask")->GetTuple1(i);
        valid += mask != 0;
        ASSERT_EQ(ours->GetArray("vtkValidPointMask")->GetTuple1(i), mask) << "point " << i;
        ASSERT_NEAR(ours->GetArray("field")->GetTuple1(i), theirs->GetArray("field")->GetTuple1(i),
                    GetParam() == "quadratic" ? 1e-3 : 1e-5);
    }
    EXPECT_GT(valid, 10);
}

Ids Row(vtkIdTypeArray *offsets, vtkIdTypeArray *cells, vtkIdType query)
{
    Ids ids(cells->GetPointer(offsets->GetValue(query)),
            cells->GetPointer(offsets->GetValue(query + 1)));
    std::sort(ids.begin(), ids.end());
    return ids;
}

vtkSmartPointer<vtkDoubleArray> Tuples(int components, const std::vector<double> &values)
{
    auto array = vtkSmartPointer<vtkDoubleArray>::New();
    array->SetNumberOfComponents(components);
    for (const double value : values)
        array->InsertNextValue(value);
    return array;
}

TEST_P(Queries, BatchesEqualSingleQueriesOnEachDevice)
{
    const auto boxes = Tuples(6, {});
    const auto points = Tuples(3, {});
    for (int trial = 0; trial < Trials; trial++) {
        boxes->InsertNextTuple(Sample.TouchingACell().data());
        points->InsertNextTuple((trial % 2 ? Sample.Around() : Sample.InACell()).data());
    }
    vtkNew<vtkIdTypeArray> offsets;
    vtkNew<vtkIdTypeArray> cells;
    vtkNew<vtkIdTypeArray> counts;
    vtkNew<vtkIdTypeArray> holders;
    for (const char *device : {"cpu", "opencl"}) {
        SCOPED_TRACE(device);
        Own->SetDeviceName(device);
        ASSERT_TRUE(Own->BatchFindCellsWithinBounds(boxes, offsets, cells));
        ASSERT_TRUE(Own->BatchCountCellsWithinBounds(boxes, counts));
        ASSERT_TRUE(Own->BatchFindCell(points, 1e-12, holders));
        for (int i = 0; i < Trials; i++) {
            Locator->FindCellsWithinBounds(boxes->GetPointer(6 * i), List);
            EXPECT_EQ(Row(offsets, cells, i), Sorted(List));
            EXPECT_EQ(counts->GetValue(i), List->GetNumberOfIds());
            EXPECT_EQ(holders->GetValue(i), Locator->FindCell(points->GetPointer(3 * i), 1e-12,
                                                              Cell, Parametric, Weights));
        }

        const auto [x, y, z] = Sample.InACell();
        const double tol = 0.013;
        ASSERT_TRUE(
            Own->BatchFindCellsAlongLines(Tuples(6, {x, y, -9, x, y, 9}), tol, offsets, cells));
        EXPECT_EQ(Row(offsets, cells, 0),
                  CellsOverlapping(DataSet, {x - tol, x + tol, y - tol, y + tol, -9, 9}));
        ASSERT_TRUE(
            Own->BatchFindCellsAlongPlanes(Tuples(6, {x, y, z, 2, 0, 0}), tol, offsets, cells));
        EXPECT_EQ(Row(offsets, cells, 0),
                  CellsOverlapping(DataSet, {x - tol, x + tol, -9, 9, -9, 9}));
        ASSERT_TRUE(Own->BatchFindCellsWithinSpheres(Tuples(4, {x, y, z, 1e-9}), offsets, cells));
        EXPECT_EQ(Row(offsets, cells, 0), CellsOverlapping(DataSet, {x, x, y, y, z, z}));
    }
}

INSTANTIATE_TEST_SUITE_P(DataSets, Queries, testing::ValuesIn(DataSetNames()),
                         [](const auto &test) { return test.param; });

} // namespace
