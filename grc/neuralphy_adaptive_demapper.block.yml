id: neuralphy_adaptive_demapper
label: Adaptive Demapper
category: '[NeuralPHY]/Live Learning'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: raw
    default: '"qam-64"'
    options: ['"qpsk"', '"8psk"', '"qam-16"', '"qam-64"', '"gs-16"', '"gs-64"', '"gs-256"', '"ae-7-4"', '"ae-64-amplifier"']
-   id: pilots
    label: Pilot Labels
    dtype: raw
    default: '[]'
-   id: period
    label: Period (symbols)
    dtype: int
    default: '0'
-   id: soft
    label: Output
    dtype: enum
    default: 'True'
    options: ['True', 'False']
    option_labels: [LLRs, Labels]
    option_attributes:
        dtype: [float, byte]
-   id: method
    label: Method
    dtype: enum
    default: '"gaussian"'
    options: ['"gaussian"', '"elm"']
    option_labels: [A Gaussian a point, Extreme learning machine]
-   id: save_path
    label: Save As
    dtype: file_save
    default: adapted.safetensors
-   id: force
    label: Replace File
    dtype: bool
    default: 'False'
    hide: ${ 'part' if save_path else 'all' }
-   id: seed
    label: Seed
    dtype: int
    default: '0'
    hide: part
-   id: length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
    hide: part

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: known
    optional: true
-   domain: message
    id: save
    optional: true
-   domain: message
    id: modem
    optional: true

outputs:
-   domain: stream
    dtype: ${ soft.dtype }
-   domain: message
    id: learning
    optional: true

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ period == 0 or period >= len(pilots) }

templates:
    imports: import neuralphy
    make: neuralphy.blocks.adaptive_demapper(modem=${modem}, pilots=${pilots}, period=${period}, soft=${soft}, method=${method}, save_path=${save_path}, force=${force}, seed=${seed}, length_tag_key=${length_tag_key})
    callbacks:
    - set_modem(${modem})

documentation: |-
    A demapper that learns the channel from known symbols while it runs: any gain, rotation, DC, I/Q imbalance, amplifier and phase noise. It follows a channel that changes. Learning runs beside the stream, and a new model is used only if it does better on held-out symbols. NaN samples, wrong labels and a dead link leave the last good model in place, with a warning.

    Modem: what the transmitter sends. Changing it starts learning again.

    Pilot Labels: the labels of the first symbols of each frame. They should use all of the points. Pilots are demapped like any other symbol.

    Period: a frame starts at each length tag, and every Period symbols after that tag or the start of the stream. With 0, frames start at tags alone.

    Output: ln(P(1)/P(0)) of each bit, most significant first, or one label a byte.

    Save As: the learned modem is written here on any message to "save", and when the flowgraph stops. A file from an earlier run is kept, and the new one gets a number, unless Replace File is set. Leave it empty to save nothing.

    known: more known symbols, such as those of packets whose CRC passed, as PDUs of complex samples with "labels" in the metadata.

    learning: a dictionary after each update, with used, refused, skipped, problem, changed, adopted, held_out_gmi and n0.

file_format: 1
