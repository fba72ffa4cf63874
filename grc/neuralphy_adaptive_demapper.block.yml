id: neuralphy_adaptive_demapper
label: Adaptive Demapper
category: '[NeuralPHY]/Live Learning'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: qam-64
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
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.adaptive_demapper(modem=${grc.code_of(modem)}, pilots=${pilots}, period=${period}, soft=${soft}, method=${method}, save_path=${save_path}, force=${force}, seed=${seed}, length_tag_key=${length_tag_key})
    callbacks:
    - <%! from neuralphy import grc %>set_modem(${grc.code_of(modem)})

documentation: |-
    A demapper that learns the channel from known symbols while it runs, and follows it when it changes. It learns any gain, rotation, DC offset, I/Q imbalance, amplifier distortion and phase noise. Learning runs on its own thread, and a new model is adopted only if it does better on held-out symbols. NaN samples, wrong labels and a dead link leave the last good model in place, with a warning.

    Modem: what the transmitter sends, as a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object. Changing it, here or through the modem port, starts the learning again.

    Pilot Labels: the labels of the first symbols of each frame. They should use all of the points. Pilots are demapped like any other symbol.

    Period (symbols): a frame starts at each length tag, and every so many symbols after that tag or after the start of the stream. With 0, frames start only at tags.

    Output: the log-likelihood ratio ln(P(1)/P(0)) of each bit, most significant first, or one label a byte.

    Method: fit a Gaussian to the samples received for each point, or train an extreme learning machine, a network of which only the last layer is fitted.

    Save As: the file that receives the learned modem on any message to the save port, and when the flowgraph stops. Leave it empty to save nothing.

    Replace File: allows a file from an earlier run to be overwritten. Otherwise that file is kept, and the new one gets a number.

    Seed: makes the random choices of the learning repeatable.

    Length Tag Key: the tag that starts a frame. Its value is rescaled to the output's rate.

    The known port takes more known symbols, such as those of packets whose CRC passed, as PDUs of complex samples with "labels" in their metadata.

    The learning port gives a dictionary after each update, with the keys used, refused, skipped, problem, changed, adopted, held_out_gmi and n0.

file_format: 1
