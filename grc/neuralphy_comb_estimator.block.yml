id: neuralphy_comb_estimator
label: Comb Pilot Estimator
category: '[NeuralPHY]/OFDM'
flags: [python]

parameters:
-   id: fft_len
    label: FFT Length
    dtype: int
    default: '64'
-   id: pilot_carriers
    label: Pilot Carriers
    dtype: raw
    default: range(-32, 32, 4)
-   id: pilot_symbols
    label: Pilot Symbols
    dtype: complex_vector
    default: (1,)
-   id: carriers
    label: Carriers to Estimate
    dtype: raw
    default: None
    hide: part
-   id: method
    label: Method
    dtype: file_open
    default: auto
-   id: n0
    label: Noise Power (n0)
    dtype: raw
    default: None
    hide: part
-   id: cp_len
    label: Prefix Length
    dtype: raw
    default: None
    hide: part

inputs:
-   domain: stream
    dtype: complex
    vlen: ${ fft_len }
-   domain: message
    id: method
    optional: true

outputs:
-   domain: stream
    label: taps
    dtype: complex
    vlen: ${ fft_len }
-   domain: stream
    label: equalised
    dtype: complex
    vlen: ${ fft_len }
    optional: true

asserts:
-   ${ neuralphy.grc.estimator_is_a_method_or_a_readable_model(method) }
-   ${ n0 is None or n0 > 0 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.comb_estimator(fft_len=${fft_len}, pilot_carriers=${pilot_carriers}, pilot_symbols=${pilot_symbols}, carriers=${carriers}, method=${grc.code_of(method)}, n0=${n0}, cp_len=${cp_len})
    callbacks:
    - <%! from neuralphy import grc %>set_method(${grc.code_of(method)})
    - set_n0(${n0})

documentation: |-
    Estimates the channel of every OFDM symbol from the pilots in that symbol. Symbols come in after a shifted FFT, and their responses go out in the same order of carriers. The optional second output gives each symbol divided by its response. An all-zero or NaN symbol gives zeros.

    FFT Length: the number of carriers in each input vector.

    Pilot Carriers: the carriers that hold pilots, numbered from DC.

    Pilot Symbols: the values sent on them, or one value for all.

    Carriers to Estimate: a list, or None for all.

    Method: learned (the shipped network, for a pilot on every fourth of 64 carriers), lmmse, ls (least squares, with linear interpolation), paper (the reference network), or the name or file of a model. The default, auto, is learned where that fits the carriers, and lmmse elsewhere. It can change while the flowgraph runs, also through the method port. A model for other carriers is refused, with the command that trains the right one.

    Noise Power (n0): that of one input carrier, or None for the median estimate of the last 15 symbols.

    Prefix Length: tells lmmse how late a path can be, in samples. None means a quarter of the FFT, or what the pilots can resolve.

file_format: 1
