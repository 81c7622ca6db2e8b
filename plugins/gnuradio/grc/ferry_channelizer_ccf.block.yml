id: ferry_channelizer_ccf
label: Ferry Polyphase Channelizer
category: '[Ferry]'

parameters:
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
-   id: samp_delay
    label: Sample Delay
    dtype: int
    default: '0'
    hide: part
-   id: ch_map
    label: Channel Map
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
    dtype: complex

outputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ nchans }
    optional: true

templates:
    imports: from gnuradio import ferry
    make: |-
        ferry.channelizer_ccf(${nchans}, ${taps}, ${osr}, ${atten}, ${device},
            samp_rate=${samp_rate}, max_latency=${max_latency}, trace=${trace})
        self.${id}.set_channel_map(${ch_map})
        self.${id}.declare_sample_delay(${samp_delay})
        <% outputs = [port for port in nchans._param.parent_block.sources if port.dtype != "bus"] %>\
        self.${id}.leave_unconnected(${[i for i, port in enumerate(outputs) if not any(port.connections(enabled=True))]})
    callbacks:
    - set_taps(${taps})
    - set_channel_map(${ch_map})
    - pipeline().set_max_latency(${max_latency})

documentation: |-
    A drop-in for the Polyphase Channelizer. Empty taps are designed for the attenuation.
    The sample rate corrects rx_freq tags if the source sends no rx_rate tag.

file_format: 1
