id: neuralphy_soft_demapper
label: Soft Demapper
category: '[NeuralPHY]/Modems'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: qam-16
-   id: n0
    label: Noise Power (n0)
    dtype: real
    default: '0.1'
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
    dtype: float

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ n0 > 0 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.soft_demapper(modem=${grc.code_of(modem)}, n0=${n0}, length_tag_key=${length_tag_key})
    callbacks:
    - <%! from neuralphy import grc %>set_modem(${grc.code_of(modem)})
    - set_n0(${n0})

documentation: |-
    Gives the exact log-likelihood ratio ln(P(1)/P(0)) of each bit, most significant first, as gr-fec expects. M must be a power of two. A NaN or infinite symbol gives zeros.

    Modem: a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object, of up to 256 points. It can change while the flowgraph runs.

    Noise Power (n0): the noise power of one complex sample. Behind a stock Channel Model it is the square of the noise voltage. It can change while the flowgraph runs.

    Length Tag Key: tags with this key have their value rescaled to the new rate. Other tags pass unchanged.

    The modem port changes the modem too. It takes a name, the bytes of a model file, or a vector of complex points.

file_format: 1
