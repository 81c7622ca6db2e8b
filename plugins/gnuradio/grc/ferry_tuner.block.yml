id: ferry_tuner
label: Ferry Tuner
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
-   id: output_format
    label: Output Type
    dtype: enum
    options: [cf32, ci16, ci8]
    option_labels: [Complex float32, Complex int16, Complex int8]
    option_attributes:
        port: [complex, sc16, sc8]
-   id: samp_rate
    label: Sample Rate
    dtype: real
    default: samp_rate
-   id: channels
    label: Channels
    dtype: raw
    default: '[(0, 12.5e3, 25e3)]'
-   id: atten
    label: Attenuation
    dtype: real
    default: '80'
-   id: gain
    label: Gain
    dtype: real
    default: '1'
    hide: ${ 'part' if output_format.port == 'complex' else 'none' }
-   id: flush
    label: Flush at the End
    dtype: bool
    default: 'False'
    hide: part
-   id: device
    label: Device
    dtype: string
    default: auto
-   id: trace
    label: Trace File
    dtype: file_save
    default: ''
    hide: part

inputs:
-   domain: stream
    dtype: ${ format.port }
-   domain: message
    id: command
    optional: true

outputs:
-   domain: stream
    dtype: ${ output_format.port }
    multiplicity: ${ len(channels) }

asserts:
- ${ len(channels) > 0 }

templates:
    imports: from gnuradio import ferry
    make: |-
        ferry.tuner(${samp_rate}, ${channels}, ${atten}, ${device}, format="${format}",
            output_format="${output_format}", gain=${gain}, flush=${flush}, trace=${trace})
    callbacks:
    - set_channels(${channels})

documentation: |-
    Puts out each channel at its own frequency, bandwidth and rate. Channels is a list of
    (offset, bandwidth, rate) in hertz, with None for an output that is idle for now. A rate is
    whole, and at least 1.25 times its bandwidth. The list may change while the flowgraph runs.

    A command is a dict with a port and any of offset, bandwidth and rate.

file_format: 1
