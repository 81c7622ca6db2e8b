// Ferry's visitors, for lambdas.
#ifndef FERRY_VTK_VISIT_H
#define FERRY_VTK_VISIT_H

#include <ferry/cells.h>

namespace ferry_vtk
{

template <typename Visitor>
ferry_status Visit(const ferry_locator *tree, ferry_shape shape, const double *query, double margin,
                   Visitor visitor)
{
    auto call = [](void *user, int64_t cell) -> bool {
        return (*static_cast<Visitor *>(user))(cell);
    };
    return ferry_locator_visit(tree, shape, query, margin, call, &visitor);
}

template <typename Visitor>
ferry_status VisitNearest(const ferry_locator *tree, const double point[3], double radius,
                          Visitor visitor)
{
    auto call = [](void *user, int64_t cell) -> double {
        return (*static_cast<Visitor *>(user))(cell);
    };
    return ferry_locator_visit_nearest(tree, point, radius, call, &visitor);
}

} // namespace ferry_vtk

#endif
