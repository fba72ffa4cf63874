id: neuralphy_ldpc_pdu_decoder
label: LDPC PDU Decoder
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
    make: <%! from neuralphy import grc %>neuralphy.blocks.ldpc_pdu_decoder(code=${code}, modem=${grc.code_of(modem)})

documentation: |-
    Takes PDUs of floats, which are the Soft Demapper's LLRs behind a Tagged Stream to PDU block, and gives the PDUs that the LDPC PDU Encoder was given. One that fails its CRC is dropped. The metadata is kept.

    Code and Modem: the same as the encoder's.

file_format: 1
