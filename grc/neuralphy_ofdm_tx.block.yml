id: neuralphy_ofdm_tx
label: OFDM Packet Transmitter
category: '[NeuralPHY]/OFDM'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: None
-   id: code
    label: Code
    dtype: enum
    default: None
    options: [None, '"ldpc-1/5"', '"ldpc-1/3"', '"ldpc-1/2"', '"ldpc-2/3"', '"ldpc-3/4"', '"ldpc-5/6"',
        '"1/2"', '"2/3"', '"3/4"']
    option_labels: [None, LDPC 1/5, LDPC 1/3, LDPC 1/2, LDPC 2/3, LDPC 3/4, LDPC 5/6,
        Convolutional 1/2, Convolutional 2/3, Convolutional 3/4]
-   id: bps_payload
    label: Payload Modulation
    dtype: enum
    default: '2'
    options: ['1', '2', '3']
    option_labels: [BPSK, QPSK, 8-PSK]
    hide: ${ 'none' if neuralphy.grc.value_of(modem) is None else 'all' }
-   id: bps_header
    label: Header Modulation
    dtype: enum
    default: '1'
    options: ['1', '2', '3']
    option_labels: [BPSK, QPSK, 8-PSK]
    hide: ${ 'part' if neuralphy.grc.value_of(modem) is None and str(code) == 'None' else 'all' }
-   id: scramble_bits
    label: Scramble Bits
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: ${ 'part' if neuralphy.grc.value_of(modem) is None and str(code) == 'None' else 'all' }
-   id: packet_length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
-   id: level
    label: Level
    dtype: raw
    default: '0.2'
    hide: part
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
-   id: fft_len
    label: FFT Length
    category: Carriers
    dtype: int
    default: '64'
-   id: cp_len
    label: Cyclic Prefix Length
    category: Carriers
    dtype: int
    default: '16'
-   id: occupied_carriers
    label: Occupied Carriers
    category: Carriers
    dtype: raw
    default: ()
    hide: part
-   id: pilot_carriers
    label: Pilot Carriers
    category: Carriers
    dtype: raw
    default: ()
    hide: part
-   id: pilot_symbols
    label: Pilot Symbols
    category: Carriers
    dtype: raw
    default: ()
    hide: part
-   id: sync_word1
    label: Sync Word 1
    category: Carriers
    dtype: raw
    default: None
    hide: part
-   id: sync_word2
    label: Sync Word 2
    category: Carriers
    dtype: raw
    default: None
    hide: part
-   id: rolloff
    label: Rolloff Length
    category: Carriers
    dtype: int
    default: '0'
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
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem", optional=True) }
-   ${ fft_len >= 16 and fft_len % 2 == 0 }
-   ${ 0 < cp_len <= fft_len }
-   ${ 0 <= rolloff <= cp_len }
-   ${ level is None or 0 < level <= 1 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.ofdm_tx(
            fft_len=${fft_len},
            cp_len=${cp_len},
            packet_length_tag_key=${packet_length_tag_key},
            % if len(occupied_carriers()):
            occupied_carriers=${occupied_carriers},
            % endif
            % if len(pilot_carriers()):
            pilot_carriers=${pilot_carriers},
            % endif
            % if len(pilot_symbols()):
            pilot_symbols=${pilot_symbols},
            % endif
            bps_header=${bps_header},
            bps_payload=${bps_payload},
            sync_word1=${sync_word1},
            sync_word2=${sync_word2},
            test_pattern=${test_pattern},
            debug_log=${debug_log},
            scramble_bits=${scramble_bits},
            modem=${grc.code_of(modem)},
            code=${code},
            rolloff=${rolloff},
            level=${level},
            burst_tags=${burst_tags})
    callbacks:
    - <%! from neuralphy import grc %>set_modem(${grc.code_of(modem)})

documentation: |-
    Makes an OFDM burst of each packet. Packets come as a tagged stream of bytes, as PDUs, or both. A packet that is too long is logged and left out. So is a PDU that comes when 65,536 packets or 16 MiB are waiting already.

    Modem and Code: with both None, the block sends the frame of the stock OFDM Transmitter, of 1 to 4,091 bytes. Setting either one selects our own frame, of up to 65,535 bytes, which is always scrambled and names its modem and code. A modem is a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object. With our own frame, a tag or a PDU's metadata called modem or code chooses one by name for that packet alone.

    Payload Modulation, Header Modulation, Scramble Bits: as in the stock block. They apply to the stock frame.

    Length Tag Key: gives each packet's length in bytes. Each burst leaves with its length in samples under the same key, and with the packet's other tags, such as tx_time.

    Level: the payload's RMS amplitude; I and Q then stay within 1. None means 0.2 for our own frame, and stock's scale for the stock frame, which is far too large for a radio.

    Burst Tags: tx_sob and tx_eob, so that a USRP sends each burst at once. There are then 64 zeros inside each tag, since a USRP loses a burst's last samples. Without them, and with Level at None, the samples are the stock block's.

    Test Pattern: each packet gives only its size, and a payload that the receiver can work out is sent in its place. The Dataset Sink then has the true bits of failed frames too.

    Log Each Packet: writes a line for each packet to GNU Radio's log.

    FFT Length and Cyclic Prefix Length: in samples.

    Occupied Carriers, Pilot Carriers, Pilot Symbols, Sync Word 1, Sync Word 2: as in the stock block. Left empty, they are the 48 data carriers and 4 pilots of 802.11a, with the stock sync words. Both ends must agree.

    Rolloff Length: the samples over which neighbouring symbols are cross-faded, as in the stock block.

file_format: 1
