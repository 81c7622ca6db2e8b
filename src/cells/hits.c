#include "cells/hits.h"

#include "base/checked.h"
#include "base/memory.h"
#include "device/array.h"

void fy_cells_hits_clear(ferry_hits *hits)
{
    hits->queries = 0;
    hits->total = 0;
    hits->resident = false;
    *(int64_t *)hits->offsets.data = 0;
}

ferry_status ferry_hits_create(ferry_hits **hits)
{
    FY_REQUIRE(hits, "hits is NULL");
    *hits = fy_alloc_zeroed(1, sizeof **hits);
    if (!*hits || fy_scratch_reserve(&(*hits)->offsets, 1, sizeof(int64_t)) != FERRY_OK ||
        fy_scratch_reserve(&(*hits)->ids, 0, sizeof(int32_t)) != FERRY_OK) {
        ferry_hits_destroy(*hits);
        *hits = NULL;
        return FERRY_ERROR_MEMORY;
    }
    fy_cells_hits_clear(*hits);
    return FERRY_OK;
}

void ferry_hits_destroy(ferry_hits *hits)
{
    if (!hits)
        return;
    ferry_buffer_destroy(hits->offset_buffer);
    ferry_buffer_destroy(hits->id_buffer);
    fy_free(hits->offsets.data);
    fy_free(hits->ids.data);
    if (hits->scratch)
        hits->free_scratch(hits->scratch);
    fy_free(hits);
}

static ferry_array list_of(const ferry_hits *hits, const fy_scratch *store, ferry_buffer *buffer,
                           ferry_type type, int64_t count)
{
    ferry_array list = fy_array_packed(hits->resident ? NULL : store->data, type, 1, &count);
    list.buffer = hits->resident ? buffer : NULL;
    return list;
}

ferry_status ferry_hits_get(const ferry_hits *hits, ferry_array *offsets, ferry_array *ids)
{
    FY_REQUIRE(hits, "hits is NULL");
    if (offsets)
        *offsets =
            list_of(hits, &hits->offsets, hits->offset_buffer, FERRY_INT64, hits->queries + 1);
    if (ids)
        *ids = list_of(hits, &hits->ids, hits->id_buffer, FERRY_INT32, hits->total);
    return FERRY_OK;
}

static ferry_status wrap_store(ferry_device *device, const fy_scratch *store, ferry_buffer **buffer)
{
    ferry_buffer_destroy(*buffer);
    return ferry_buffer_wrap(device, store->data, store->bytes, buffer);
}

ferry_status fy_cells_hits_wrap(ferry_hits *hits, ferry_device *device, int64_t capacity)
{
    FY_TRY(fy_scratch_reserve(&hits->ids, capacity, sizeof(int32_t)));
    FY_TRY(wrap_store(device, &hits->offsets, &hits->offset_buffer));
    return wrap_store(device, &hits->ids, &hits->id_buffer);
}

ferry_status fy_cells_hits_reserve(ferry_hits *hits, int64_t queries)
{
    return fy_scratch_reserve(&hits->offsets, fy_size_add(queries, 1), sizeof(int64_t));
}
