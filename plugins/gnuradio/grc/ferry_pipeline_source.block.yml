id: ferry_pipeline_source
label: Ferry Pipeline Source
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
-   id: ports
    label: Outputs
    dtype: int
    default: '1'

outputs:
-   domain: stream
    dtype: ${ type }
    vlen: ${ vlen }
    multiplicity: ${ ports }
    optional: true

templates:
    imports: from gnuradio import ferry
    make: ferry.pipeline_source(${pipeline})

documentation: |-
    Puts out the results of the pipeline that a Ferry Pipeline Sink fills.

file_format: 1
