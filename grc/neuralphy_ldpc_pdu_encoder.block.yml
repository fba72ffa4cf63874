id: neuralphy_ldpc_pdu_encoder
label: LDPC PDU Encoder
category: '[NeuralPHY]/Coding'
flags: [python]

parameters:
-   id: code
    label: Code
    dtype: enum
    default: '"ldpc-1/2"'
    options: ['"ldpc-1/5"', '"ldpc-1/3"', '"ldpc-1/2"', '"ldpc-2/3"', '"ldpc-3/4"', '"ldpc-5/6"']
    option_labels: [LDPC 1/5, LDPC 1/3, LDPC 1/2, LDPC 2/3, LDPC 3/4, LDPC 5/6]
-   id: modem
    label: Modem
    dtype: file_open
    default: bpsk

inputs:
-   domain: message
    id: pdus

outputs:
-   domain: message
    id: pdus
    optional: true

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: <%! from neuralphy import grc %>neuralphy.blocks.ldpc_pdu_encoder(code=${code}, modem=${grc.code_of(modem)})

documentation: |-
    Encodes PDUs of up to 65,535 bytes with the LDPC code of 5G NR. Each gets its length and a CRC-32, and takes as many blocks as it needs. The metadata is kept.

    Code: the rate.

    Modem: the Mapper that follows, behind a PDU to Tagged Stream block. The output is its labels, one a byte.

file_format: 1
