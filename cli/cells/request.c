#include "cells/request.h"

#include <stdlib.h>
#include <string.h>

static bool check_companions(const cells_request *asked)
{
    int kind = asked->kind;
    bool samples = asked->probe_count > 0 || asked->probe_all || asked->has_snap;
    if (kind != FERRY_SHAPE_POINT &&
        (samples || asked->sample.has_tolerance || asked->sample.allow_undecided))
        return FAIL_USAGE(
            "--probe, --probe-all, --snap, --tolerance and --allow-undecided go with --points");
    if (asked->probe_count > 0 && asked->probe_all)
        return FAIL_USAGE("give --probe or --probe-all, not both");
    if (kind != QUERY_CLOSEST && (asked->closest.has_radius || asked->closest.is_signed))
        return FAIL_USAGE("--radius and --signed go with --closest");
    if (kind != QUERY_RAY && asked->intersect.has_t_max)
        return FAIL_USAGE("--t-max goes with --rays");
    bool one_cell = query_has_one_cell(kind);
    if (one_cell && asked->count)
        return FAIL_USAGE("--count does not go with --points, --closest or --rays, where each "
                          "query has one cell");
    if (asked->has_margin && (one_cell || kind == FERRY_SHAPE_BOX))
        return FAIL_USAGE("--margin goes with --segments, --spheres or --planes");
    return true;
}

static bool check_request(cells_request *asked)
{
    int given = 0;
    for (int kind = FERRY_SHAPE_BOX; kind < QUERY_KINDS; kind++) {
        if (asked->paths[kind]) {
            asked->kind = kind;
            given++;
        }
    }
    if (given != 1)
        return FAIL_USAGE(
            "give one of --boxes, --points, --closest, --rays, --segments, --spheres and --planes");
    const char *negative = asked->margin < 0            ? "margin"
                           : asked->sample.snap < 0     ? "snap"
                           : asked->closest.radius < 0  ? "radius"
                           : asked->intersect.t_max < 0 ? "t-max"
                                                        : NULL;
    if (negative)
        return FAIL_USAGE("--%s cannot be negative", negative);
    if (asked->sample.tolerance < 0 || asked->sample.tolerance > 1)
        return FAIL_USAGE("--tolerance is a fraction of a cell's size, from 0 to 1");
    if (strcmp(asked->run.operands[0], "-") == 0 && strcmp(asked->paths[asked->kind], "-") == 0)
        return FAIL_USAGE("the mesh and the queries cannot both be standard input");
    return check_companions(asked);
}

static bool add_probe(void *user, const char *name)
{
    cells_request *asked = user;
    for (int64_t i = 0; i < asked->probe_count; i++) {
        if (strcmp(asked->probes[i], name) == 0)
            return true;
    }
    asked->probes[asked->probe_count++] = name;
    return true;
}

bool cells_request_parse(int argc, char **argv, cells_request *asked)
{
    *asked = (cells_request){
        .output = "-",
        .probes = calloc((size_t)argc, sizeof *asked->probes),
        .sample = FERRY_EMPTY(ferry_sample_options),
        .closest = FERRY_EMPTY(ferry_closest_options),
        .intersect = FERRY_EMPTY(ferry_intersect_options),
    };
    const option options[] = {
        {"boxes", "FILE", "find the cells whose bounds overlap each\nxmin,xmax,ymin,ymax,zmin,zmax",
         .text = &asked->paths[FERRY_SHAPE_BOX]},
        {"points", "FILE", "find the cell that holds each x,y,z, or -1",
         .text = &asked->paths[FERRY_SHAPE_POINT]},
        {"closest", "FILE", "find the mesh's closest point to each x,y,z",
         .text = &asked->paths[QUERY_CLOSEST]},
        {"rays", "FILE", "find the first hit of each x,y,z,dx,dy,dz",
         .text = &asked->paths[QUERY_RAY]},
        {"segments", "FILE", "find candidate cells along each x0,y0,z0,x1,y1,z1",
         .text = &asked->paths[FERRY_SHAPE_SEGMENT]},
        {"spheres", "FILE", "find candidate cells within each x,y,z,radius",
         .text = &asked->paths[FERRY_SHAPE_SPHERE]},
        {"planes", "FILE", "find candidate cells on each x,y,z,nx,ny,nz",
         .text = &asked->paths[FERRY_SHAPE_PLANE]},
        {"count", NULL, "print only how many cells each query finds", .flag = &asked->count},
        {"margin", "M", "widen each candidate's bounds by M, in the mesh's units",
         .number = &asked->margin, .given = &asked->has_margin},
        {"tolerance", "T",
         "how far outside a cell a point may lie, as a fraction\nof the cell's size (default 1e-9)",
         .number = &asked->sample.tolerance, .given = &asked->sample.has_tolerance},
        {"probe", "FIELD", "sample this point or cell field at each point;\nmay be repeated",
         .each = add_probe, .user = asked},
        {"probe-all", NULL, "sample every field", .flag = &asked->probe_all},
        {"snap", "D", "take a point outside the mesh to its closest point,\nif that is within D",
         .number = &asked->sample.snap, .given = &asked->has_snap},
        {"allow-undecided", NULL,
         "print -2, and do not fail, for a point that may be in a\ntype of cell that cannot be "
         "searched",
         .flag = &asked->sample.allow_undecided},
        {"radius", "R", "find no closest point farther than R", .number = &asked->closest.radius,
         .given = &asked->closest.has_radius},
        {"signed", NULL, "make distances negative inside a closed surface",
         .flag = &asked->closest.is_signed},
        {"t-max", "T", "end each ray at origin + T * direction", .number = &asked->intersect.t_max,
         .given = &asked->intersect.has_t_max},
        {"output", "OUT", "write to this CSV, .json or .npy file", 'o', .text = &asked->output},
        {0},
    };
    const command_syntax syntax = {
        .usage = "cells MESH (--boxes | --points | --closest | --rays) FILE",
        .about =
            "Finds cells of a mesh in any of VTK's legacy or XML formats or in STL, and prints "
            "CSV\n"
            "with the header query,cell. Queries are CSV or .npy, one a row. Cell ids are VTK's.",
        .options = options,
        .least_operands = 1,
        .most_operands = 1,
    };
    return (asked->probes || FAIL("out of memory")) &&
           options_parse(&syntax, argc, argv, &asked->run) && check_request(asked);
}
