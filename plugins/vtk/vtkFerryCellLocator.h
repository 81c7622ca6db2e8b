/**
 * @class vtkFerryCellLocator
 * @brief A cell locator for any vtkDataSet, with batched queries that run on any Ferry device.
 *
 * Ferry's tree finds the candidates and VTK evaluates them, so every type of cell works. Single
 * queries run on the calling thread, and are thread-safe where vtkAbstractCellLocator says so.
 * A query first rebuilds the tree if the data set was modified. Every list that a query fills is
 * reset first, whereas vtkCellTreeLocator::FindCellsWithinBounds appends.
 *
 * docs/vtk.md is the manual.
 */
#ifndef vtkFerryCellLocator_h
#define vtkFerryCellLocator_h

#ifdef __VTK_WRAP__
#define FERRY_API
#else
#include <ferry/plan.h>
#endif

#include <vtkAbstractCellLocator.h>
#include <vtkIdTypeArray.h>
#include <vtkVersionMacros.h>

#include <atomic>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>

class vtkDoubleArray;
class vtkFieldData;

#define FERRY_VTK_SINCE(minor) (VTK_MAJOR_VERSION * 100 + VTK_MINOR_VERSION >= 900 + (minor))

// The class has the same methods on every VTK, though the base class gained some in 9.2.
#if FERRY_VTK_SINCE(2)
#define FERRY_VTK_OVERRIDE override
#else
#define FERRY_VTK_OVERRIDE
#endif

class FERRY_API vtkFerryCellLocator : public vtkAbstractCellLocator
{
  public:
    static vtkFerryCellLocator *New();
    vtkTypeMacro(vtkFerryCellLocator, vtkAbstractCellLocator);
    void PrintSelf(ostream &os, vtkIndent indent) override;
    vtkFerryCellLocator(const vtkFerryCellLocator &) = delete;
    void operator=(const vtkFerryCellLocator &) = delete;

    /** Where batches run: "auto", "cpu", "opencl[:N]" or "cuda[:N]". The default, an empty name,
     * means $FERRY_DEVICE, else "auto". */
    void SetDeviceName(const char *name);
    const char *GetDeviceName() const;

    /** The batches to come, from which "auto" chooses at the next build. By default there is one,
     * with a box for each cell. */
    void SetExpectedBatches(vtkIdType batches, vtkIdType queriesInEach);

    /** The device that the last build chose, and why. Empty if there is no tree. */
    std::string GetChoice() const;

    /** For building and for batches. The default, 0, is as many as the process may use. */
    void SetNumberOfThreads(int threads);
    int GetNumberOfThreads() const;

    // Building. A failure is reported as a VTK error, and queries then find nothing.

    void BuildLocator() override;
    void ForceBuildLocator() FERRY_VTK_OVERRIDE;
    void FreeSearchStructure() override;

    /** Cheaper than a rebuild after the points have moved. The cells must be as they were. */
    void RefitLocator();

    /** Shares the tree of another vtkFerryCellLocator. Call SetDataSet first. */
    void ShallowCopy(vtkAbstractCellLocator *source) FERRY_VTK_OVERRIDE;

    /** The bounds of 8^level runs of cells in the tree's order; of each cell, if `level` < 0. */
    void GenerateRepresentation(int level, vtkPolyData *polygons) override;

    /** The tree, for the rest of Ferry's API; null if it cannot be built. It lasts until the next
     * rebuild. */
#ifndef __VTK_WRAP__
    const ferry_locator *GetFerryLocator();
#endif

    // Single queries.

    using Superclass::FindCell;
    using Superclass::FindClosestPoint;
    using Superclass::FindClosestPointWithinRadius;
    using Superclass::IntersectWithLine;

    /** Exactly the cells whose bounds overlap the box. */
    void FindCellsWithinBounds(double bounds[6], vtkIdList *cells) override;

    void FindCellsAlongPlane(const double origin[3], const double normal[3], double tol,
                             vtkIdList *cells) FERRY_VTK_OVERRIDE;

    /** Prefers a cell that truly holds the point to one that VTK's own slack admits. */
    virtual vtkIdType FindCell(double x[3], double tol2, vtkGenericCell *cell, int &subId,
                               double pcoords[3], double *weights) FERRY_VTK_OVERRIDE;

    int IntersectWithLine(const double p1[3], const double p2[3], double tol, double &t,
                          double x[3], double pcoords[3], int &subId, vtkIdType &cellId,
                          vtkGenericCell *cell) override;

    /** Every hit, in order along the line. With a null `cell`, these are hits on cells' bounds. */
    int IntersectWithLine(const double p1[3], const double p2[3], double tol, vtkPoints *points,
                          vtkIdList *cellIds, vtkGenericCell *cell) FERRY_VTK_OVERRIDE;

    void FindClosestPoint(const double x[3], double closestPoint[3], vtkGenericCell *cell,
                          vtkIdType &cellId, int &subId, double &dist2) override;
    vtkIdType FindClosestPointWithinRadius(double x[3], double radius, double closestPoint[3],
                                           vtkGenericCell *cell, vtkIdType &cellId, int &subId,
                                           double &dist2, int &inside) override;

#if !FERRY_VTK_SINCE(2)
    // Later base classes pass these on to the methods above.
    vtkIdType FindCell(double x[3]) override;
    vtkIdType FindCell(double x[3], double tol2, vtkGenericCell *cell, double pcoords[3],
                       double *weights) override;
    int IntersectWithLine(const double p1[3], const double p2[3], vtkPoints *points,
                          vtkIdList *cellIds) override;
    void FindCellsAlongLine(const double p1[3], const double p2[3], double tol,
                            vtkIdList *cells) override;
#endif

#if FERRY_VTK_SINCE(7)
    bool InsideCellBounds(double x[3], vtkIdType cellId, double tol = 0) override;
#else
    bool InsideCellBounds(double x[3], vtkIdType cellId) override;
#endif

    // Batches, which are thread-safe. Each tuple of the first array is a query. Query q finds the
    // entries of `cells` from offsets[q] up to offsets[q + 1]. A failure is reported as a VTK
    // error, leaves the outputs empty and returns false.

    /** Tuples are xmin, xmax, ymin, ymax, zmin, zmax. */
    bool BatchFindCellsWithinBounds(vtkDataArray *boxes, vtkIdTypeArray *offsets,
                                    vtkIdTypeArray *cells);
    bool BatchCountCellsWithinBounds(vtkDataArray *boxes, vtkIdTypeArray *counts);

    /** Candidates, in no set order, for two ends; a centre and a radius; an origin and a normal. */
    bool BatchFindCellsAlongLines(vtkDataArray *lines, double tol, vtkIdTypeArray *offsets,
                                  vtkIdTypeArray *cells);
    bool BatchFindCellsWithinSpheres(vtkDataArray *spheres, vtkIdTypeArray *offsets,
                                     vtkIdTypeArray *cells);
    bool BatchFindCellsAlongPlanes(vtkDataArray *planes, double tol, vtkIdTypeArray *offsets,
                                   vtkIdTypeArray *cells);

    /** FindCell for each point. Those that the device cannot place are left to VTK, on the host. */
    bool BatchFindCell(vtkDataArray *points, double tol2, vtkIdTypeArray *cells);

    // Ferry solves these three wholly by itself, and so refuses Lagrange and Bezier cells. A query
    // that finds nothing gets the cell -1, NaN for its point, and an infinite distance or t.

    /** The closest point within `radius` of each point. With `isSigned`, distances are negative
     * inside the data set, which must be a closed surface. */
    bool BatchFindClosestPoint(vtkDataArray *points, double radius, bool isSigned,
                               vtkIdTypeArray *cells, vtkDoubleArray *closest,
                               vtkDoubleArray *distances);

    /** The first hit of each ray, at origin + t * direction for t from 0 to `tMax`. No ray slips
     * between cells that share an edge or a vertex. */
    bool BatchIntersectWithRay(vtkDataArray *origins, vtkDataArray *directions, double tMax,
                               vtkIdTypeArray *cells, vtkDoubleArray *points, vtkDoubleArray *t);

    /** Adds to `samples` the value at each point of every named point and cell array, in double and
     * NaN where there is no cell, and "vtkValidPointMask". A point outside gets the values at its
     * closest point, if that is within `snap`. A failure adds nothing. */
    bool BatchSample(vtkDataArray *points, double snap, vtkFieldData *samples);

  protected:
    vtkFerryCellLocator();
    ~vtkFerryCellLocator() override;

    void BuildLocatorInternal() FERRY_VTK_OVERRIDE;

  private:
    bool Succeeded(ferry_status status);
    bool IsCurrent();
    bool OpenDevice();
    void MarkBuilt();
    void FindByBounds(ferry_shape shape, const double *query, double margin, vtkIdList *cells);
    bool FindBatch(ferry_shape shape, vtkDataArray *queries, double margin, vtkIdTypeArray *offsets,
                   vtkIdTypeArray *cells);
    bool HasOutputs(std::initializer_list<const void *> outputs);
    const ferry_locator *BeginBatch(vtkDataArray *queries);
    vtkIdType EvaluateCandidates(const ferry_locator *tree, const double x[3], double tol2,
                                 vtkGenericCell *cell);

    std::string DeviceName;
    int NumberOfThreads = 0;
    // Not a ferry_workload, which may grow, and so would change the size of subclasses.
    vtkIdType ExpectedBatches = 0;
    vtkIdType ExpectedQueries = 0;
    std::shared_ptr<ferry_device> Device;
    std::shared_ptr<ferry_locator> Tree;
    int MaxCellSize = 0;

    std::mutex BuildMutex;                 // several threads' queries may find the tree stale
    std::atomic<vtkMTimeType> BuiltAt = 0; // BuildTime, for reading without the mutex
};

#endif
