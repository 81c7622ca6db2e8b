id: ferry_channelizer
label: Ferry Channelizer
category: '[Ferry]'

parameters:
-   id: format
    label: Input Type
    dtype: enum
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8]
    option_attributes:
        port: [complex, sc16, sc8, sc8]
-   id: vector
    label: Output
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: [One vector, A port for each channel]
-   id: nchans
    label: Channels
    dtype: int
    default: '8'
-   id: taps
    label: Taps
    dtype: real_vector
    default: '[]'
-   id: osr
    label: Oversampling Ratio
    dtype: real
    default: '1.0'
-   id: atten
    label: Attenuation
    dtype: real
    default: '100'
-   id: samp_rate
    label: Sample Rate
    dtype: real
    default: '0'
    hide: part
-   id: select
    label: Selected Channels
    dtype: int_vector
    default: '[]'
-   id: device
    label: Device
    dtype: string
    default: auto
-   id: max_latency
    label: Max Latency (s)
    dtype: real
    default: '0.01'
    hide: part

inputs:
-   domain: stream
    dtype: ${ format.port }

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ (len(select) or nchans) if vector else 1 }
    multiplicity: ${ 1 if vector else (len(select) or nchans) }

templates:
    imports: from gnuradio import ferry
    make: |-
        ferry.channelizer(${nchans}, ${taps}, ${osr}, ${atten}, ${device},
            format="${format}", vector=${vector}, select=${select},
            samp_rate=${samp_rate}, max_latency=${max_latency})
    callbacks:
    - set_taps(${taps})
    - set_channel_map(${select})
    - pipeline().set_max_latency(${max_latency})

documentation: |-
    Splits a stream into evenly spaced channels, and puts out the selected ones (all, if the list is
    empty). Use the vector output for hundreds or thousands of channels.

file_format: 1
