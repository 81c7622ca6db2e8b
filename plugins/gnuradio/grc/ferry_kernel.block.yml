id: ferry_kernel
label: Ferry Kernel
category: '[Ferry]'

parameters:
-   id: path
    label: File
    dtype: file_open
-   id: kernel
    label: Kernel Name
    dtype: string
-   id: in_type
    label: Input Type
    dtype: enum
    options: [complex, float, int, short, byte]
    option_attributes:
        size: ['8', '4', '4', '2', '1']
-   id: in_vlen
    label: Input Vector Length
    dtype: int
    default: '1'
    hide: part
-   id: out_type
    label: Output Type
    dtype: enum
    options: [complex, float, int, short, byte]
    option_attributes:
        size: ['8', '4', '4', '2', '1']
-   id: out_vlen
    label: Output Vector Length
    dtype: int
    default: '1'
    hide: part
-   id: history
    label: History
    dtype: int
    default: '0'
-   id: parameters
    label: Parameters
    dtype: real_vector
    default: '[]'
-   id: defines
    label: Defines
    dtype: string
    hide: part
-   id: device
    label: Device
    dtype: string
    default: auto
-   id: max_latency
    label: Max Latency (s)
    dtype: real
    default: '0.01'
    hide: part
-   id: trace
    label: Trace File
    dtype: file_save
    default: ''
    hide: part

inputs:
-   domain: stream
    dtype: ${ in_type }
    vlen: ${ in_vlen }

outputs:
-   domain: stream
    dtype: ${ out_type }
    vlen: ${ out_vlen }

templates:
    imports: from gnuradio import ferry
    make: |-
        ferry.kernel(${path}, ${kernel},
            ${in_type.size} * ${in_vlen}, ${out_type.size} * ${out_vlen}, ${device},
            history=${history}, defines=${defines}, parameters=${parameters},
            max_latency=${max_latency}, trace=${trace})
    callbacks:
    - pipeline().set_max_latency(${max_latency})

documentation: |-
    Runs a kernel in Ferry's dialect on OpenCL or CUDA, with one work-item for each item:

    KERNEL void name(GLOBAL const IN *in, GLOBAL OUT *out, i64 count, i64 position, GLOBAL const float *parameters)

    Work-item i < count writes out[i], and its own input is in[HISTORY + i].

file_format: 1
