id: neuralphy_channel_estimator
label: Channel Estimator
category: '[NeuralPHY]/OFDM'
flags: [python]

parameters:
-   id: sync_symbol1
    label: Sync Symbol 1
    dtype: complex_vector
    default: neuralphy.grc.default_sync_word(1)
-   id: sync_symbol2
    label: Sync Symbol 2
    dtype: complex_vector
    default: neuralphy.grc.default_sync_word(2)
-   id: n_data_symbols
    label: Data Symbols
    dtype: int
    default: '1'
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
-   id: eq_noise_red_len
    label: Noise Reduction Length
    dtype: int
    default: '0'
    hide: all
-   id: max_carr_offset
    label: Maximum Carrier Offset
    dtype: int
    default: '-1'
    hide: ${ 'part' if max_carr_offset < 0 else 'none' }
-   id: force_one_symbol
    label: Force One Sync Symbol
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part

inputs:
-   domain: stream
    dtype: complex
    vlen: ${ len(sync_symbol1) }
-   domain: message
    id: method
    optional: true

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ len(sync_symbol1) }
-   domain: stream
    label: taps
    dtype: complex
    vlen: ${ len(sync_symbol1) }
    optional: true

asserts:
-   ${ neuralphy.grc.estimator_is_a_method_or_a_readable_model(method) }
-   ${ len(sync_symbol2) in (0, len(sync_symbol1)) }
-   ${ n_data_symbols > 0 }
-   ${ n0 is None or n0 > 0 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.channel_estimator(sync_symbol1=${sync_symbol1}, sync_symbol2=${sync_symbol2}, n_data_symbols=${n_data_symbols}, eq_noise_red_len=${eq_noise_red_len}, max_carr_offset=${max_carr_offset}, force_one_sync_symbol=${force_one_symbol}, method=${grc.code_of(method)}, n0=${n0}, cp_len=${cp_len})
    callbacks:
    - <%! from neuralphy import grc %>set_method(${grc.code_of(method)})
    - set_n0(${n0})

documentation: |-
    Replaces the stock OFDM Channel Estimation block. Frames of sync symbols and data symbols come in, after a shifted FFT. The data symbols go out unchanged, the first with the tags ofdm_sync_chan_taps, ofdm_sync_carr_offset and ofdm_sync_noise. The optional second output gives each frame's taps. An all-zero or NaN frame gives zero taps.

    The stock DFE equaliser forgets most of an estimate after one symbol. Use the NeuralPHY Equaliser to keep it.

    Sync Symbol 1 and Sync Symbol 2: the transmitter's sync words, as in the stock block. The second may be empty.

    Data Symbols: the number of OFDM symbols that follow the sync symbols in each frame.

    Method: learned (the shipped network, for the 52 carriers of the default frame), lmmse, ls (least squares, as in the stock block), paper (the reference network), or the name or file of a model. The default, auto, is learned where that fits the carriers, and lmmse elsewhere. It can change while the flowgraph runs, also through the method port. A model for other carriers is refused, with the command that trains the right one.

    Noise Power (n0): that of one input carrier, or None to estimate it from each frame.

    Prefix Length: tells lmmse how late a path can be, in samples. None means a quarter of the FFT.

    Noise Reduction Length: has no effect, as in the stock block.

    Maximum Carrier Offset: in carriers; -1 tries every even offset that fits.

    Force One Sync Symbol: as in the stock block, the channel is estimated from the first sync symbol alone.

file_format: 1
