id: neuralphy_demapper
label: Demapper
category: '[NeuralPHY]/Modems'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: raw
    default: '"qam-16"'
    options: ['"qpsk"', '"8psk"', '"qam-16"', '"qam-64"', '"gs-16"', '"gs-64"', '"gs-256"', '"ae-7-4"', '"ae-64-amplifier"']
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
    imports: import neuralphy
    make: neuralphy.blocks.demapper(modem=${modem}, length_tag_key=${length_tag_key})
    callbacks:
    - set_modem(${modem})

documentation: |-
    Decides the most likely label of each symbol, one a byte, with the modem's own decoder. A NaN or infinite symbol gives label 0.

    Modem: a name or a path in quotes, a Modem variable, or a stock constellation object. It can change while running, also by a message: a model file's bytes, a name, or complex points. M is at most 256.

    Length Tag Key: tags with this key have their value rescaled to the new rate. Other tags pass unchanged.

file_format: 1
