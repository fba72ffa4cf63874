id: neuralphy_demapper
label: Demapper
category: '[NeuralPHY]/Modems'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: qam-16
-   id: length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
    hide: part

inputs:
-   domain: stream
    dtype: complex
-   domain: message
    id: modem
    optional: true

outputs:
-   domain: stream
    dtype: byte

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.demapper(modem=${grc.code_of(modem)}, length_tag_key=${length_tag_key})
    callbacks:
    - <%! from neuralphy import grc %>set_modem(${grc.code_of(modem)})

documentation: |-
    Decides the most likely label of each symbol, one a byte, with the modem's own decoder. A NaN or infinite symbol gives label 0.

    Modem: a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object, of up to 256 points. It can change while the flowgraph runs.

    Length Tag Key: tags with this key have their value rescaled to the new rate. Other tags pass unchanged.

    The modem port changes the modem too. It takes a name, the bytes of a model file, or a vector of complex points.

file_format: 1
