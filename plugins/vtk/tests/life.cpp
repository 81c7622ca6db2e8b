// Building, sharing, threads and errors.
#include "data_sets.h"

#include <vtkFerryCellLocator.h>

#include <gtest/gtest.h>
#include <vtkCallbackCommand.h>
#include <vtkFloatArray.h>
#include <vtkGenericCell.h>
#include <vtkIdTypeArray.h>
#include <vtkNew.h>
#include <vtkPolyData.h>
#include <vtkUnstructuredGrid.h>

#include <cmath>
#include <thread>

namespace
{

class Life : public testing::Test
{
  protected:
    void SetUp() override
    {
        Locator->SetDataSet(Grid);
        vtkNew<vtkCallbackCommand> record;
        record->SetClientData(&Errors);
        record->SetCallback([](vtkObject *, unsigned long, void *errors, void *text) {
            static_cast<std::vector<std::string> *>(errors)->emplace_back(
                static_cast<char *>(text));
        });
        Locator->AddObserver(vtkCommand::ErrorEvent, record);
    }

    void TearDown() override
    {
        EXPECT_EQ(Errors, std::vector<std::string>()) << "errors that the test did not expect";
    }

    void ExpectOneError(const char *words)
    {
        ASSERT_EQ(Errors.size(), 1U);
        EXPECT_NE(Errors[0].find(words), std::string::npos) << Errors[0];
        Errors.clear();
    }

    Ids Found(vtkFerryCellLocator *locator)
    {
        vtkNew<vtkIdList> list;
        locator->FindCellsWithinBounds(Query.data(), list);
        return Sorted(list);
    }

    void MovePoints()
    {
        vtkPoints *points = Grid->GetPoints();
        for (vtkIdType i = 0; i < points->GetNumberOfPoints(); i++) {
            double p[3];
            points->GetPoint(i, p);
            points->SetPoint(i, p[0] - 1.5, p[1], p[2]);
        }
        points->Modified();
    }

    vtkSmartPointer<vtkPointSet> Grid = vtkPointSet::SafeDownCast(MakeDataSet("tetrahedra"));
    vtkNew<vtkFerryCellLocator> Locator;
    Box Query = {0.2, 0.7, 0.2, 0.7, 0.2, 0.7};
    std::vector<std::string> Errors;
};

TEST_F(Life, RebuildsOnlyWhenTheDataSetChanges)
{
    const Ids before = Found(Locator);
    const vtkMTimeType builtAt = Locator->GetBuildTime();
    Locator->BuildLocator();
    EXPECT_EQ(Locator->GetBuildTime(), builtAt);

    MovePoints();
    EXPECT_EQ(Found(Locator), CellsOverlapping(Grid, Query));
    EXPECT_NE(Found(Locator), before);

    const auto other = MakeDataSet("wedges");
    Locator->SetDataSet(other);
    EXPECT_EQ(Found(Locator), CellsOverlapping(other, Query));
}

TEST_F(Life, KeepsAnExistingTreeOnRequestUntilForcedOrFreed)
{
    Locator->UseExistingSearchStructureOn();
    const Ids before = Found(Locator);
    MovePoints();
    EXPECT_EQ(Found(Locator), before);
    Locator->ForceBuildLocator();
    EXPECT_EQ(Found(Locator), CellsOverlapping(Grid, Query));
    MovePoints();
    Locator->FreeSearchStructure();
    EXPECT_EQ(Found(Locator), CellsOverlapping(Grid, Query));
}

TEST_F(Life, ARefitKeepsTheTreeAndFollowsThePoints)
{
    const ferry_locator *tree = Locator->GetFerryLocator();
    MovePoints();
    Locator->RefitLocator();
    const vtkMTimeType refitAt = Locator->GetBuildTime();
    EXPECT_EQ(Found(Locator), CellsOverlapping(Grid, Query));
    EXPECT_EQ(Locator->GetFerryLocator(), tree);
    EXPECT_EQ(Locator->GetBuildTime(), refitAt);
}

TEST_F(Life, ACopySharesTheTreeAndIsUntouchedByARefit)
{
    const Ids before = Found(Locator);
    vtkNew<vtkFerryCellLocator> copy;
    copy->SetDataSet(MakeDataSet("tetrahedra"));
    copy->ShallowCopy(Locator);
    EXPECT_EQ(copy->GetFerryLocator(), Locator->GetFerryLocator());

    MovePoints();
    Locator->RefitLocator();
    EXPECT_EQ(Found(Locator), CellsOverlapping(Grid, Query));
    EXPECT_EQ(Found(copy), before);
}

TEST_F(Life, TheRepresentationHasEightTimesMoreBoxesAtEachLevel)
{
    vtkNew<vtkPolyData> boxes;
    for (const auto &[level, count] :
         {std::pair<int, vtkIdType>{0, 1}, {2, 64}, {-1, Grid->GetNumberOfCells()}}) {
        Locator->GenerateRepresentation(level, boxes);
        EXPECT_EQ(boxes->GetNumberOfPolys(), 6 * count);
        for (int side = 0; side < 6; side++)
            EXPECT_EQ(boxes->GetBounds()[side], Grid->GetBounds()[side]);
    }
}

TEST_F(Life, APointNearAFaceGetsTheCellThatTrulyHoldsIt)
{
    Locator->SetDataSet(MakeDataSet("hexahedra"));
    // The face between cells 0 and 1 is the plane x = 1 + y / 4, where z = 0.
    Point before = {1.125 - 1e-5, 0.5, 1e-7};
    Point after = {1.125 + 1e-5, 0.5, 1e-7};
    EXPECT_EQ(Locator->FindCell(before.data()), 0);
    EXPECT_EQ(Locator->FindCell(after.data()), 1);
}

TEST_F(Life, TheToleranceCountsWhereItDoesForVtksLocators)
{
    vtkNew<vtkGenericCell> cell;
    double pcoords[3];
    double weights[4];
    Point below = {0.7, 0.4, -0.05};
    EXPECT_EQ(Locator->FindCell(below.data(), 0.04 * 0.04, cell, pcoords, weights), -1);
    EXPECT_EQ(Locator->FindCell(below.data(), 0.06 * 0.06, cell, pcoords, weights) >= 0,
              FERRY_VTK_SINCE(7));
}

TEST_F(Life, ThreadsThatAllMakeTheFirstQueryAgree)
{
    for (const char *name : {"tetrahedra", "strips", "quadratic"}) {
        const auto dataSet = MakeDataSet(name);
        std::vector<Point> points(200);
        Sampler sample(dataSet);
        for (Point &point : points)
            point = sample.Around();
        Locator->SetDataSet(dataSet);

        auto ask = [&](Ids &answers) {
            vtkNew<vtkGenericCell> cell;
            vtkNew<vtkIdList> list;
            double t, x[3], pcoords[3], weights[20];
            int subId;
            vtkIdType id;
            for (Point p : points) {
                answers.push_back(Locator->FindCell(p.data(), 0, cell, pcoords, weights));
                Locator->FindClosestPoint(p.data(), x, cell, id, subId, t);
                answers.push_back(id);
                Locator->IntersectWithLine(p.data(), points[0].data(), 0, t, x, pcoords, subId, id,
                                           cell);
                answers.push_back(id);
                Box box = {p[0], p[0] + 1, p[1], p[1] + 1, p[2], p[2] + 1};
                Locator->FindCellsWithinBounds(box.data(), list);
                answers.insert(answers.end(), list->begin(), list->end());
            }
        };
        std::array<Ids, 4> answers;
        std::array<std::thread, 4> threads;
        for (size_t i = 0; i < threads.size(); i++)
            threads[i] = std::thread(ask, std::ref(answers[i]));
        for (std::thread &thread : threads)
            thread.join();
        Ids alone;
        ask(alone);
        for (const Ids &answer : answers)
            EXPECT_EQ(answer, alone) << name;
    }
}

TEST_F(Life, AnEmptyDataSetAndAnEmptyBatchFindNothing)
{
    vtkNew<vtkFloatArray> boxes;
    vtkNew<vtkIdTypeArray> offsets;
    vtkNew<vtkIdTypeArray> cells;
    boxes->SetNumberOfComponents(6);
    EXPECT_TRUE(Locator->BatchFindCellsWithinBounds(boxes, offsets, cells));
    EXPECT_EQ(offsets->GetNumberOfValues(), 1);

    Locator->SetDataSet(vtkNew<vtkUnstructuredGrid>());
    EXPECT_EQ(Found(Locator), Ids());
    EXPECT_EQ(Locator->FindCell(Query.data()), -1);
}

TEST_F(Life, ANanCoordinateIsReportedOnceAndCanBeMended)
{
    Grid->GetPoints()->SetPoint(3, NAN, 0, 0);
    EXPECT_EQ(Found(Locator), Ids());
    EXPECT_EQ(Locator->FindCell(Query.data()), -1);
    ExpectOneError("finite");

    Grid->GetPoints()->SetPoint(3, 0, 0, 0);
    Grid->Modified();
    EXPECT_EQ(Found(Locator), CellsOverlapping(Grid, Query));
}

TEST_F(Life, MisuseIsReported)
{
    vtkNew<vtkFloatArray> narrow;
    vtkNew<vtkIdTypeArray> counts;
    narrow->InsertNextValue(1);
    EXPECT_FALSE(Locator->BatchCountCellsWithinBounds(narrow, counts));
    ExpectOneError("queries");

    Locator->SetDeviceName("abacus");
    EXPECT_EQ(Found(Locator), Ids());
    ExpectOneError("abacus");

    Locator->SetDataSet(nullptr);
    EXPECT_EQ(Found(Locator), Ids());
    ExpectOneError("SetDataSet");
}

TEST_F(Life, ANullOutputIsReported)
{
    vtkNew<vtkFloatArray> queries;
    vtkNew<vtkIdTypeArray> offsets;
    EXPECT_FALSE(Locator->BatchFindCellsWithinBounds(queries, offsets, nullptr));
    ExpectOneError("null");
    EXPECT_FALSE(Locator->BatchCountCellsWithinBounds(queries, nullptr));
    ExpectOneError("null");
    EXPECT_FALSE(Locator->BatchFindCell(queries, 0, nullptr));
    ExpectOneError("null");
    EXPECT_FALSE(Locator->BatchSample(queries, 0, nullptr));
    ExpectOneError("null");
}

TEST_F(Life, AutoChoosesForTheExpectedBatches)
{
    Locator->SetDeviceName("auto");
    EXPECT_EQ(Locator->GetChoice(), "");
    Locator->SetExpectedBatches(1, 10);
    Locator->BuildLocator();
    const std::string few = Locator->GetChoice();
    EXPECT_EQ(few.rfind("cpu: cpu takes about", 0), 0U) << few;
    Locator->SetExpectedBatches(10, 100);
    Locator->BuildLocator();
    EXPECT_NE(Locator->GetChoice(), few);
}

} // namespace
