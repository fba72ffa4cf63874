id: neuralphy_ldpc_encoder
label: LDPC Encoder
category: '[NeuralPHY]/Coding'
flags: [python]

parameters:
-   id: k
    label: Information Bits (k)
    dtype: int
    default: '8448'
-   id: n
    label: Coded Bits (n)
    dtype: int
    default: '16896'
-   id: modem
    label: Modem
    dtype: file_open
    default: bpsk
-   id: length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
    hide: part

inputs:
-   domain: stream
    dtype: byte
-   domain: message
    id: modem
    optional: true
    hide: true

outputs:
-   domain: stream
    dtype: byte

asserts:
-   ${ 12 <= k <= 8448 }
-   ${ k / 0.95 <= n <= k * (5 if k <= 3840 else 3) }
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.ldpc_encoder(k=${k}, n=${n}, modem=${grc.code_of(modem)}, length_tag_key=${length_tag_key})

documentation: |-
    Encodes each k bits, one a byte, with the LDPC code of 5G NR (TS 38.212). Bits that do not fill a last block are not sent.

    Information Bits (k) and Coded Bits (n): k is 12 to 8,448, and the rate k/n is 1/5 to 0.95. Below rate 1/3, k is at most 3,840.

    Modem: the Mapper that follows. The output is its labels, one a byte, with the coded bits placed where that modem protects them best. With "bpsk" it is the n bits in the standard's order, for any modulator.

    Length Tag Key: tags with this key have their value rescaled to the new rate, so a packet must be whole blocks. Other tags move to the start of their block. For packets of any length, use the PDU blocks.

    The modem port changes the modem too. It takes a name, the bytes of a model file, or a vector of complex points.

file_format: 1
