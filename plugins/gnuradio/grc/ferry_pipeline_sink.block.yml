id: ferry_pipeline_sink
label: Ferry Pipeline Sink
category: '[Ferry]'

parameters:
-   id: pipeline
    label: Pipeline
    dtype: raw
-   id: type
    label: Type
    dtype: enum
    options: [complex, float, int, short, byte]
    option_attributes:
        size: ['8', '4', '4', '2', '1']
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: part

inputs:
-   domain: stream
    dtype: ${ type }
    vlen: ${ vlen }

templates:
    imports: from gnuradio import ferry
    make: ferry.pipeline_sink(${pipeline})

documentation: |-
    Fills the slots of a variable such as ferry.channelizer_pipeline(64).
    A Ferry Pipeline Source puts out the results.

file_format: 1
