id: neuralphy_equaliser
label: OFDM Equaliser
category: '[NeuralPHY]/OFDM'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: qpsk
-   id: fft_len
    label: FFT Length
    dtype: int
    default: '64'
-   id: cp_len
    label: Prefix Length
    dtype: int
    default: '16'
-   id: occupied_carriers
    label: Occupied Carriers
    dtype: raw
    default: ([k for k in range(-26, 27) if k not in (-21, -7, 0, 7, 21)],)
    hide: part
-   id: pilot_carriers
    label: Pilot Carriers
    dtype: raw
    default: ((-21, -7, 7, 21),)
    hide: part
-   id: pilot_symbols
    label: Pilot Symbols
    dtype: raw
    default: ((1, 1, 1, -1),)
-   id: symbols_skipped
    label: Symbols Skipped
    dtype: int
    default: '0'
    hide: ${ 'none' if symbols_skipped else 'part' }
-   id: length_tag_key
    label: Length Tag Key
    dtype: string
    default: frame_len
-   id: propagate_channel_state
    label: Propagate Channel State
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: fixed_frame_len
    label: Fixed Frame Length
    dtype: int
    default: '0'
    hide: ${ 'none' if fixed_frame_len else 'part' }

inputs:
-   domain: stream
    dtype: complex
    vlen: ${ fft_len }

outputs:
-   domain: stream
    dtype: complex
    vlen: ${ fft_len }
-   domain: stream
    label: noise
    dtype: float
    vlen: ${ fft_len }
    optional: true

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ bool(length_tag_key) or fixed_frame_len > 0 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.equaliser(modem=${grc.code_of(modem)}, fft_len=${fft_len}, cp_len=${cp_len}, occupied_carriers=${occupied_carriers}, pilot_carriers=${pilot_carriers}, pilot_symbols=${pilot_symbols}, symbols_skipped=${symbols_skipped}, length_tag_key=${length_tag_key}, propagate_channel_state=${propagate_channel_state}, fixed_frame_len=${fixed_frame_len})
    callbacks:
    - <%! from neuralphy import grc %>set_modem(${grc.code_of(modem)})

documentation: |-
    Takes the place of the stock OFDM Frame Equalizer. It keeps the estimate in the tag ofdm_sync_chan_taps for the whole frame, removes the offset in ofdm_sync_carr_offset, and tracks phase and timing from the pilots and its decisions. The symbols go out equalised, not decided. The optional second output gives each carrier's noise power, for soft demapping. A frame with no ofdm_sync_chan_taps tag takes the last estimate that came, as in the stock block.

    Modem: the points that were sent, as a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object. They must have one or two real dimensions.

    FFT Length and Prefix Length: those of the OFDM symbol, in samples.

    Occupied Carriers, Pilot Carriers, Pilot Symbols: as for the OFDM Carrier Allocator.

    Symbols Skipped: how many symbols lie between the sync words and this frame; 1 for the payload after a header of one symbol.

    Length Tag Key: the tag that gives each frame's length in symbols.

    Propagate Channel State: set it for a header. The estimate is then passed on, rotated to the phase of the last symbol.

    Fixed Frame Length: in symbols, or 0 to read it from the length tag.

file_format: 1
