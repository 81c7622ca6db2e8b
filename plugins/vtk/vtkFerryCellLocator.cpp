// The locator's settings, and the life of its tree.
#include "vtkFerryCellLocator.h"

#include "views.h"

#include <ferry/device.h>

#include <vtkBoundingBox.h>
#include <vtkCellArray.h>
#include <vtkDataSet.h>
#include <vtkGenericCell.h>
#include <vtkIdList.h>
#include <vtkNew.h>
#include <vtkObjectFactory.h>
#include <vtkPolyData.h>

#include <algorithm>
#include <cmath>

vtkStandardNewMacro(vtkFerryCellLocator);

vtkFerryCellLocator::vtkFerryCellLocator()
{
    CacheCellBounds = false; // the tree has them
}

vtkFerryCellLocator::~vtkFerryCellLocator() = default;

void vtkFerryCellLocator::PrintSelf(ostream &os, vtkIndent indent)
{
    Superclass::PrintSelf(os, indent);
    os << indent << "DeviceName: " << DeviceName << "\n";
    os << indent << "NumberOfThreads: " << NumberOfThreads << "\n";
}

void vtkFerryCellLocator::SetDeviceName(const char *name)
{
    const std::string wanted = name ? name : "";
    if (wanted == DeviceName)
        return;
    DeviceName = wanted;
    Device.reset();
    Modified();
}

const char *vtkFerryCellLocator::GetDeviceName() const
{
    return DeviceName.c_str();
}

void vtkFerryCellLocator::SetExpectedBatches(vtkIdType batches, vtkIdType queriesInEach)
{
    if (batches == ExpectedBatches && queriesInEach == ExpectedQueries)
        return;
    ExpectedBatches = batches;
    ExpectedQueries = queriesInEach;
    Modified();
}

std::string vtkFerryCellLocator::GetChoice() const
{
    ferry_choice choice{};
    choice.size = sizeof choice;
    if (!Tree || ferry_locator_get_choice(Tree.get(), &choice) != FERRY_OK)
        return "";
    return std::string(choice.device) + ": " + choice.reason;
}

void vtkFerryCellLocator::SetNumberOfThreads(int threads)
{
    if (threads == NumberOfThreads)
        return;
    NumberOfThreads = threads;
    Device.reset();
    Modified();
}

int vtkFerryCellLocator::GetNumberOfThreads() const
{
    return NumberOfThreads;
}

bool vtkFerryCellLocator::Succeeded(ferry_status status)
{
    if (status != FERRY_OK)
        vtkErrorMacro(<< ferry_last_error());
    return status == FERRY_OK;
}

bool vtkFerryCellLocator::OpenDevice()
{
    if (Device)
        return true;
    ferry_device_options options{};
    options.size = sizeof options;
    options.threads = NumberOfThreads;
    const char *name = DeviceName.empty() ? nullptr : DeviceName.c_str();
    ferry_device *device = nullptr;
    if (!Succeeded(ferry_device_create(name, &options, &device)))
        return false;
    Device.reset(device, ferry_device_destroy);
    return true;
}

bool vtkFerryCellLocator::IsCurrent()
{
    const vtkMTimeType builtAt = BuiltAt.load(std::memory_order_acquire);
    if (builtAt == 0)
        return false;
    if (UseExistingSearchStructure && DataSet)
        return true;
    return builtAt > MTime && (!DataSet || builtAt > DataSet->GetMTime());
}

// A failed build is marked too, so that it is reported once and not by every query.
void vtkFerryCellLocator::MarkBuilt()
{
    if (Tree && DataSet->GetNumberOfCells() > 0) {
        MaxCellSize = DataSet->GetMaxCellSize();
        // A data set's cells are thread-safe only after a first call from one thread.
        DataSet->GetCell(0, vtkNew<vtkGenericCell>());
    }
    BuildTime.Modified();
    BuiltAt.store(BuildTime, std::memory_order_release);
}

void vtkFerryCellLocator::BuildLocatorInternal()
{
    Tree.reset();
    if (!DataSet) {
        vtkErrorMacro("there is no data set; call SetDataSet first");
    } else if (OpenDevice()) {
        const ferry_vtk::MeshView view(DataSet);
        const ferry_mesh mesh = view.Mesh();
        ferry_locator_options options{};
        options.size = sizeof options;
        ferry_workload workload{};
        workload.size = sizeof workload;
        workload.calls = ExpectedBatches;
        workload.queries = ExpectedQueries;
        options.workload = &workload;
        ferry_locator *tree = nullptr;
        if (Succeeded(ferry_locator_create(Device.get(), &mesh, &options, &tree)))
            Tree.reset(tree, ferry_locator_destroy);
    }
    MarkBuilt();
}

void vtkFerryCellLocator::BuildLocator()
{
    if (IsCurrent())
        return;
    const std::lock_guard<std::mutex> lock(BuildMutex);
    if (!IsCurrent())
        BuildLocatorInternal();
}

void vtkFerryCellLocator::ForceBuildLocator()
{
    BuildLocatorInternal();
}

void vtkFerryCellLocator::FreeSearchStructure()
{
    Tree.reset();
    BuiltAt = 0;
}

const ferry_locator *vtkFerryCellLocator::GetFerryLocator()
{
    BuildLocator();
    return Tree.get();
}

void vtkFerryCellLocator::RefitLocator()
{
    ferry_locator_info info{};
    info.size = sizeof info;
    // A shared tree must stay as it is for the other locators.
    const bool refittable = Tree.use_count() == 1 && BuiltAt > MTime &&
                            Succeeded(ferry_locator_get_info(Tree.get(), &info)) &&
                            info.cells == DataSet->GetNumberOfCells() &&
                            info.points == DataSet->GetNumberOfPoints();
    if (!refittable) {
        BuildLocatorInternal();
        return;
    }
    const ferry_vtk::ArrayView points = ferry_vtk::PointsOf(DataSet);
    if (!Succeeded(ferry_locator_refit(Tree.get(), &points.Array)))
        Tree.reset();
    MarkBuilt();
}

void vtkFerryCellLocator::ShallowCopy(vtkAbstractCellLocator *source)
{
    auto *other = SafeDownCast(source);
    if (!other) {
        vtkErrorMacro("only another vtkFerryCellLocator can be copied");
        return;
    }
    if (other == this)
        return;
    if (!DataSet)
        SetDataSet(other->DataSet);
    DeviceName = other->DeviceName;
    NumberOfThreads = other->NumberOfThreads;
    ExpectedBatches = other->ExpectedBatches;
    ExpectedQueries = other->ExpectedQueries;
    UseExistingSearchStructure = other->UseExistingSearchStructure;
    Device = other->Device;
    FreeSearchStructure();
    if (other->IsCurrent() && other->Tree && DataSet) {
        Tree = other->Tree;
        MarkBuilt();
    }
}

static void AddBox(const vtkBoundingBox &box, vtkPoints *points, vtkCellArray *quads)
{
    static const int faces[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4},
                                    {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
    const vtkIdType first = points->GetNumberOfPoints();
    for (int corner = 0; corner < 8; corner++) {
        double point[3];
        box.GetCorner(corner, point);
        points->InsertNextPoint(point);
    }
    for (const auto &face : faces)
        quads->InsertNextCell({first + face[0], first + face[1], first + face[2], first + face[3]});
}

void vtkFerryCellLocator::GenerateRepresentation(int level, vtkPolyData *polygons)
{
    double everything[] = {-INFINITY, INFINITY, -INFINITY, INFINITY, -INFINITY, INFINITY};
    vtkNew<vtkIdList> cells;
    FindCellsWithinBounds(everything, cells);
    const vtkIdType count = cells->GetNumberOfIds();
    const vtkIdType runs =
        level < 0 || level > 10 ? count : std::min<vtkIdType>(count, 1 << 3 * level);

    vtkNew<vtkPoints> points;
    vtkNew<vtkCellArray> quads;
    points->SetDataTypeToDouble();
    for (int64_t run = 0; run < runs; run++) {
        vtkBoundingBox box;
        for (int64_t i = run * count / runs; i < (run + 1) * count / runs; i++) {
            double bounds[6];
            DataSet->GetCellBounds(cells->GetId(i), bounds);
            box.AddBounds(bounds);
        }
        AddBox(box, points, quads);
    }
    polygons->Initialize();
    polygons->SetPoints(points);
    polygons->SetPolys(quads);
}
