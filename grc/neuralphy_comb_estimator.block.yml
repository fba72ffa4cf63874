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
    dtype: raw
    default: '"auto"'
    options: ['"auto"', '"learned"', '"lmmse"', '"ls"', '"paper"']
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
-   ${ method in neuralphy.ofdm.estimators.METHODS or neuralphy.grc.model_is_found_and_readable(method, "estimator") }
-   ${ n0 is None or n0 > 0 }

templates:
    imports: |-
        import neuralphy
        import neuralphy.ofdm.estimators
    make: neuralphy.blocks.comb_estimator(fft_len=${fft_len}, pilot_carriers=${pilot_carriers}, pilot_symbols=${pilot_symbols}, carriers=${carriers}, method=${method}, n0=${n0}, cp_len=${cp_len})
    callbacks:
    - set_method(${method})
    - set_n0(${n0})

documentation: |-
    Estimates the channel of every OFDM symbol from the pilots in that symbol. Symbols come in after a shifted FFT, and their responses go out in the same order of carriers. The optional second output gives each symbol divided by its response. An all-zero or NaN symbol gives zeros.

    Pilot Carriers: numbered from DC. Pilot Symbols: the values sent on them, or one value for all.

    Carriers to Estimate: a list, or None for all.

    Method: "learned" (the shipped network, for every fourth of 64 carriers), "lmmse", "ls" (with linear interpolation), "paper" (the reference network), or a model's name or path in quotes. "auto" is "learned" where it fits, and "lmmse" elsewhere. It can change while running, also by a message. A model for other pilots is refused, with the command that trains the right one.

    Noise Power: that of one input carrier, or None for the median estimate of the last 15 symbols.

    Prefix Length: tells "lmmse" how late a path can be. None is a quarter of the FFT, or what the pilots can resolve.

file_format: 1
