id: neuralphy_single_carrier_tx
label: Single-Carrier Transmitter
category: '[NeuralPHY]/Single Carrier'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: qpsk
-   id: code
    label: Code
    dtype: enum
    default: None
    options: [None, '"ldpc-1/5"', '"ldpc-1/3"', '"ldpc-1/2"', '"ldpc-2/3"', '"ldpc-3/4"', '"ldpc-5/6"',
        '"1/2"', '"2/3"', '"3/4"', '"none"']
    option_labels: [Default, LDPC 1/5, LDPC 1/3, LDPC 1/2, LDPC 2/3, LDPC 3/4, LDPC 5/6,
        Convolutional 1/2, Convolutional 2/3, Convolutional 3/4, Uncoded]
-   id: samples_per_symbol
    label: Samples/Symbol
    dtype: raw
    default: None
    hide: ${ 'part' if samples_per_symbol is None else 'none' }
-   id: rolloff
    label: Roll-off
    dtype: raw
    default: None
    hide: ${ 'part' if rolloff is None else 'none' }
-   id: level
    label: Level
    dtype: raw
    default: None
    hide: ${ 'part' if level is None else 'none' }
-   id: packet_length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
-   id: burst_tags
    label: Burst Tags
    dtype: enum
    default: 'True'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: test_pattern
    label: Test Pattern
    dtype: bool
    default: 'False'
    hide: ${ 'none' if test_pattern else 'part' }
-   id: debug_log
    label: Log Each Packet
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part

inputs:
-   domain: stream
    dtype: byte
    optional: true
-   domain: message
    id: pdus
    optional: true

outputs:
-   domain: stream
    dtype: complex

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ samples_per_symbol is None or samples_per_symbol in range(2, 65) }
-   ${ rolloff is None or 0.05 <= rolloff <= 1 }
-   ${ level is None or 0 < level <= 1 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.single_carrier_tx(
            modem=${grc.code_of(modem)},
            code=${code},
            samples_per_symbol=${samples_per_symbol},
            rolloff=${rolloff},
            level=${level},
            packet_length_tag_key=${packet_length_tag_key},
            burst_tags=${burst_tags},
            test_pattern=${test_pattern},
            debug_log=${debug_log})
    callbacks:
    - <%! from neuralphy import grc %>set_modem(${grc.code_of(modem)})

documentation: |-
    Makes a single-carrier burst of each packet of 1 to 65,535 bytes. Packets come as a tagged stream of bytes, as PDUs, or both. A packet that is too long is logged and left out.

    Modem: a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object. The file from "neuralphy train transmitter" also sets the code, the pulse, the predistortion and the level.

    Code: Default means that of a trained transmitter, and otherwise LDPC 1/2. A tag or a PDU's metadata called modem or code chooses one by name for that packet alone.

    Samples/Symbol and Roll-off: of the root-raised-cosine pulse. None means those of a trained transmitter, and otherwise 4 and 0.25. Both ends must agree.

    Level: the RMS amplitude; I and Q then stay within 1. None means 0.2. Leave it at None for a trained transmitter.

    Length Tag Key: gives each packet's length in bytes. Each burst leaves with its length in samples under the same key, and with the packet's other tags, such as tx_time.

    Burst Tags: tx_sob and tx_eob, with 64 zeros inside each, so that a USRP sends each burst at once and whole.

    Test Pattern: each packet gives only its size, and a payload that the receiver can work out is sent in its place. The Dataset Sink then has the true bits of failed frames too.

    Log Each Packet: writes a line for each to GNU Radio's log.

file_format: 1
