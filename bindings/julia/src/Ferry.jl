"""
Tile search, a channelizer, a tuner and a mesh cell locator, on CPU vectors, OpenCL and CUDA.

- Tiles: [`tile_scores`](@ref), [`tile_search`](@ref), [`ImageSet`](@ref)
- Channelizer: [`channelize`](@ref), [`Channelizer`](@ref)
- Tuner: [`Tuner`](@ref), [`tune!`](@ref)
- Cells: [`CellLocator`](@ref), [`within_bounds`](@ref), [`locate`](@ref)

Every index starts at 1. Each job takes the keywords `device` and `threads`; see [`Device`](@ref).
"""
module Ferry

import Libdl
using LinearAlgebra: Adjoint, Transpose

export Device, DeviceArray, FerryError, choice, devices, pinned
export ImageSet, Match, tile_scores, tile_scores!, tile_scores_pairs, tile_search,
    tile_search_pairs, tile_search_resident
export Channelizer, channel_frequencies, channel_power, channelize, channelize!, clipped,
    design_taps, flush!, reset!, set_select!, set_taps!, taps
export Tuner, move_channel!, tune!, tuned_channels
export CellLocator, Hits, closest, count_cells, find_cells, intersect_rays, locate, locate_weights,
    probe, refit!, sample_fields, within_bounds

include("../deps/paths.jl")
include("library.jl")
include("device.jl")
include("queue.jl")
include("resident.jl")
include("arrays.jl")
include("resident_indices.jl")
include("placement.jl")
include("imageset.jl")
include("tiles.jl")
include("tile_search.jl")
include("channelizer.jl")
include("tuner.jl")
include("cells.jl")
include("cells_solve.jl")

end
