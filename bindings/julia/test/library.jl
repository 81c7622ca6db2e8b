@testset "every struct has the size and offsets of its C original" begin
    originals = [Ferry.CArray => "array", Ferry.CProgress => "progress",
        Ferry.CDeviceOptions => "device_options", Ferry.CDeviceInfo => "device_info",
        Ferry.CTilesQuery => "tiles_query", Ferry.CTilesOptions => "tiles_options",
        Ferry.CMatch => "match", Ferry.CChannelizerOptions => "channelizer_options",
        Ferry.CTunerChannel => "tuner_channel", Ferry.CTunerOptions => "tuner_options",
        Ferry.CTunerInfo => "tuner_info", Ferry.CTunerChannelInfo => "tuner_channel_info",
        Ferry.CChannelizerInfo => "channelizer_info",
        Ferry.CDesignOptions => "channelizer_design_options", Ferry.CMesh => "mesh",
        Ferry.CLocatorOptions => "locator_options", Ferry.CLocatorInfo => "locator_info",
        Ferry.CFindOptions => "find_options", Ferry.CLocateOptions => "locate_options",
        Ferry.CClosestOptions => "closest_options", Ferry.CContacts => "contacts",
        Ferry.CIntersectOptions => "intersect_options", Ferry.CField => "field",
        Ferry.CSampleOptions => "sample_options",
        Ferry.CLocations => "locations", Ferry.CWorkload => "workload", Ferry.CChoice => "choice",
        Ferry.CImageSetOptions => "image_set_options", Ferry.CPoolCounters => "pool_counters",
        Ferry.CSource => "source", Ferry.CProgramOptions => "program_options",
        Ferry.CArgument => "argument", Ferry.CLaunch => "launch"]
    source = IOBuffer()
    println(source, "#include <ferry/ferry.h>")
    claim(condition) = println(source, "_Static_assert($condition, \"$condition\");")
    for (T, name) in originals
        may_grow = fieldname(T, 1) === :size
        claim("sizeof(ferry_$name) $(may_grow ? ">=" : "==") $(sizeof(T))")
        for (index, field) in enumerate(fieldnames(T))
            field === :reserved && continue
            c_field = field === :instruction_set ? :isa : field # `isa` is an operator in Julia
            claim("offsetof(ferry_$name, $c_field) == $(fieldoffset(T, index))")
        end
    end
    for (prefix, table) in ["TILES" => Ferry.METHODS, "CELL" => Ferry.CELL_TYPES,
        "SHAPE" => Ferry.SHAPES], (name, number) in pairs(table)
        claim("FERRY_$(prefix)_$(uppercase(String(name))) == $number")
    end
    if Ferry.checkout() === nothing
        @test_skip "the headers are not beside the package"
    else
        compile = `cc -fsyntax-only -I $(Ferry.checkout())/include -x c -`
        @test success(pipeline(compile; stdin=seekstart(source), stderr))
    end
end

@testset "every export has a docstring" begin
    documented = keys(Docs.meta(Ferry))
    @test filter(name -> Docs.Binding(Ferry, name) ∉ documented, names(Ferry)) == []
end

@testset "devices are listed, opened and closed" begin
    @test first(devices()).name == "cpu"
    device = Device(:cpu; threads=3)
    @test repr(device) == "Device(\"cpu\"; threads=3)"
    set = ImageSet(ones(UInt8, 3, 3); device)
    @test_throws ArgumentError ImageSet(; device, threads=2)
    @test_throws "cannot be copied" deepcopy(device)
    close(device)
    close(device)
    @test repr(device) == "Device(closed)"
    @test_throws "is closed" ImageSet(; device)
    @test tile_scores(zeros(3, 3), set) == fill(9, 1, 1, 1)
end

@testset "auto is told of the work to come, and says what it chose" begin
    images = ones(UInt8, 16, 16, 1, 4)
    reason(object) = choice(object).reason
    named = choice(ImageSet(images; device="cpu"))
    @test named == (device="cpu", reason="it was asked for by name")
    @test occursin("too little is known", reason(ImageSet(images; device="auto")))
    @test occursin("too little is known", reason(Channelizer(8; device="auto")))
    for object in (ImageSet(images; query_size=(3, 3), reuse=2, device="auto"),
        Channelizer(8; samples=1000, device="auto"),
        CellLocator(zeros(6, 5); queries=10, device="auto"))
        @test occursin("too little to repay", reason(object))
    end
    @test_throws "reuse must be positive" ImageSet(images; query_size=(3, 3), reuse=0)
end

@testset "a missing device throws the library's message" begin
    @test_throws ArgumentError Device("abacus")
    failure = @test_throws FerryError Device("opencl:99")
    @test failure.value.status === :unavailable
    @test occursin("opencl", lowercase(sprint(showerror, failure.value)))
end

@testset "finalizers free handles" begin
    set = ImageSet(ones(UInt8, 3, 3))
    objects = [set, Channelizer(4), CellLocator(zeros(6, 1)), Device()]
    @test all(isopen, objects)
    foreach(finalize, objects)
    @test !any(isopen, objects)
    @test_throws "is closed" length(set)
end

@testset "no method is ambiguous" begin
    @test isempty(detect_ambiguities(Ferry))
    @test isempty(detect_unbound_args(Ferry))
end

Ferry.checkout() === nothing || @testset "the manual's examples run" begin
    manual = read(joinpath(Ferry.checkout(), "docs", "julia.md"), String)
    examples = [block[1] for block in eachmatch(r"```julia\n(.*?)```"s, manual)]
    filter!(!contains("Pkg"), examples)
    HAS_OPENCL || filter!(!contains("opencl"), examples)
    @test length(examples) >= 3
    @test include_string(Module(), join(examples) * "true")
end
