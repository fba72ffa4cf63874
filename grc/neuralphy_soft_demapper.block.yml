id: neuralphy_soft_demapper
label: Soft Demapper
category: '[NeuralPHY]/Modems'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: raw
    default: '"qam-16"'
    options: ['"qpsk"', '"8psk"', '"qam-16"', '"qam-64"', '"gs-16"', '"gs-64"', '"gs-256"', '"ae-7-4"', '"ae-64-amplifier"']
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
    imports: import neuralphy
    make: neuralphy.blocks.soft_demapper(modem=${modem}, n0=${n0}, length_tag_key=${length_tag_key})
    callbacks:
    - set_modem(${modem})
    - set_n0(${n0})

documentation: |-
    Gives the exact log-likelihood ratio ln(P(1)/P(0)) of each bit, most significant first, as gr-fec expects. M must be a power of two. A NaN or infinite symbol gives zeros.

    Modem: a name or a path in quotes, a Modem variable, or a stock constellation object. It can change while running, also by a message: a model file's bytes, a name, or complex points. M is at most 256.

    Noise Power: the noise power of one complex sample. For a Channel Model it is the noise voltage squared. It can change while running.

    Length Tag Key: tags with this key have their value rescaled to the new rate. Other tags pass unchanged.

file_format: 1
