"Lets every job take and give `CuArray`s, in order with the task's own stream and with no copy."
module FerryCUDAExt

import CUDA
import Ferry
using CUDA: CuArray, CuStream

device_name(device) = "cuda:$(CUDA.deviceid(device))"

on_its_device(action, array::CuArray) = CUDA.device!(action, CUDA.device(array))

function Ferry.resident(array::CuArray)
    address = on_its_device(() -> UInt(pointer(array)), array)
    return Ferry.borrow(array, device_name(CUDA.device(array)), address)
end

# Taking an array's pointer hands it over to this task's stream, after any other task's work on it.
function Ferry.lender_queue(array::CuArray)
    return on_its_device(array) do
        pointer(array)
        Ferry.Queue(CUDA.stream())
    end
end

Ferry.result_like(input::CuArray, ::Type{T}, dims::Dims) where {T} =
    on_its_device(() -> CuArray{T}(undef, dims), input)

"The stream is one of the current device's."
Ferry.Queue(stream::CuStream) =
    Ferry.Queue(device_name(CUDA.device()); native=UInt(stream.handle), owner=stream)

end
