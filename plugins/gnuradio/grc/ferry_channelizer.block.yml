id: ferry_channelizer
label: Ferry Channelizer
category: '[Ferry]'

parameters:
-   id: format
    label: Input Type
    dtype: enum
    options: [cf32, ci16, ci8, cu8, rf32, ri16, ri8, ru8]
    option_labels: [Complex float32, Complex int16, Complex int8, Complex uint8,
                    Real float32, Real int16, Real int8, Real uint8]
    option_attributes:
        port: [complex, sc16, sc8, sc8, float, short, byte, byte]
        real: [false, false, false, false, true, true, true, true]
-   id: output_format
    label: Output Type
    dtype: enum
    options: [cf32, ci16, ci8]
    option_labels: [Complex float32, Complex int16, Complex int8]
    option_attributes:
        port: [complex, sc16, sc8]
-   id: gain
    label: Gain
    dtype: real
    default: '1'
    hide: ${ 'part' if output_format.port == 'complex' else 'none' }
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
-   id: keep_edges
    label: Keep Edges
    dtype: bool
    default: 'False'
    hide: part
-   id: offset
    label: Offset (spacings)
    dtype: real
    default: '0'
    hide: part
-   id: flush
    label: Flush at the End
    dtype: bool
    default: 'False'
    hide: part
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
-   id: trace
    label: Trace File
    dtype: file_save
    default: ''
    hide: part

inputs:
-   domain: stream
    dtype: ${ format.port }

outputs:
-   domain: stream
    dtype: ${ output_format.port }
    vlen: ${ (len(select) or (nchans // 2 + 1 if format.real else nchans)) if vector else 1 }
    multiplicity: ${ 1 if vector else (len(select) or (nchans // 2 + 1 if format.real else nchans)) }
    optional: true

templates:
    imports: from gnuradio import ferry
    make: |-
        ferry.channelizer(${nchans}, ${taps}, ${osr}, ${atten}, ${device},
            format="${format}", vector=${vector}, select=${select},
            output_format="${output_format}", gain=${gain}, offset=${offset},
            keep_edges=${keep_edges}, flush=${flush},
            samp_rate=${samp_rate}, max_latency=${max_latency}, trace=${trace})
        <% outputs = [port for port in nchans._param.parent_block.sources if port.dtype != "bus"] %>\
        self.${id}.leave_unconnected(${[i for i, port in enumerate(outputs) if not any(port.connections(enabled=True))]})
    callbacks:
    - set_taps(${taps})
    - set_channel_map(${select})
    - pipeline().set_max_latency(${max_latency})

documentation: |-
    Splits a stream into evenly spaced channels, and puts out the selected ones (all, if the list is
    empty). Use the vector output for hundreds or thousands of channels. Real samples give
    channels 0 to Channels / 2. Keep Edges needs an oversampling ratio above 1.

file_format: 1
