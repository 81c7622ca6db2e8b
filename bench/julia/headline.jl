# The headline workload through Julia and from C, on one thread, in turns.

using Ferry, Printf

const FROM_C = only(ARGS)
const ROUNDS = 9

function time_from_c(device, query, images, dists)
    seconds = @ccall FROM_C.time_scores(device::Ptr{Cvoid}, Ferry.type_code(eltype(images))::Cint,
        images::Ptr{Cvoid}, query::Ptr{Cvoid}, dists::Ptr{Cvoid})::Float64
    return seconds >= 0 ? seconds : error("the call from C failed")
end

median(values) = sort(values)[cld(length(values), 2)]

function race(title, from_c, from_julia)
    rounds = [(from_c(), @elapsed from_julia()) for _ in 0:ROUNDS][2:end]
    @printf("%-36s %7.1f ms %7.1f ms %9.2f\n", title, 1e3median(first.(rounds)),
        1e3median(last.(rounds)), median(last.(rounds) ./ first.(rounds)))
end

println("sad of a 10x10x3 query over 20,000 images of 32x32x3; one thread, medians of $ROUNDS")
@printf("%-36s %10s %10s %9s\n", "", "C", "Julia", "Julia / C")
for T in (Float32, UInt8)
    device = Device("cpu"; threads=1)
    images, query = rand(T, 32, 32, 3, 20_000), rand(T, 10, 10, 3)
    dists = tile_scores(query, images; device)
    from_c = zero(dists)
    time_from_c(device, query, images, from_c)
    from_c == dists || error("C and Julia give different scores")

    race("$T, tile_scores into a new array", () -> time_from_c(device, query, images, C_NULL),
        () -> tile_scores(query, images; device))
    race("$T, tile_scores!", () -> time_from_c(device, query, images, dists),
        () -> tile_scores!(dists, query, images; device))
end
