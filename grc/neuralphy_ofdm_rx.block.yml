id: neuralphy_ofdm_rx
label: OFDM Packet Receiver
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
    hide: ${ 'none' if neuralphy.grc.value_of(modem) is None else 'all' }
-   id: modems
    label: More Modems
    dtype: raw
    default: '[]'
    hide: ${ 'all' if neuralphy.grc.value_of(modem) is None and str(code) == 'None' else 'none' if modems else 'part' }
-   id: antennas
    label: Antennas
    dtype: int
    default: '1'
    hide: ${ 'part' if antennas == 1 else 'none' }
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
-   id: packet_num_tag_key
    label: Number Tag Key
    dtype: string
    default: packet_num
    hide: part
-   id: estimator
    label: Estimator
    dtype: file_open
    default: auto
-   id: sample_rate
    label: Sample Rate
    dtype: raw
    default: None
    hide: part
-   id: debug_log
    label: Log Each Packet
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part
-   id: adapt
    label: Adapt Demapper
    category: Learning
    dtype: enum
    default: None
    options: [None, '"gaussian"', '"elm"']
    option_labels: ['No', A Gaussian a point, Extreme learning machine]
    hide: ${ 'part' if str(adapt) == 'None' else 'none' }
-   id: save_path
    label: Save As
    category: Learning
    dtype: file_save
    default: adapted.safetensors
    hide: ${ 'all' if str(adapt) == 'None' else 'none' }
-   id: force
    label: Replace File
    category: Learning
    dtype: bool
    default: 'False'
    hide: ${ 'all' if str(adapt) == 'None' else 'part' }
-   id: seed
    label: Seed
    category: Learning
    dtype: int
    default: '0'
    hide: ${ 'all' if str(adapt) == 'None' else 'part' }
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

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ antennas }
-   domain: message
    id: save
    optional: true
    hide: ${ str(adapt) == 'None' }

outputs:
-   domain: stream
    dtype: byte
    optional: true
-   domain: message
    id: pdus
    optional: true
-   domain: message
    id: symbols
    optional: true
-   domain: message
    id: channel
    optional: true
-   domain: message
    id: counters
    optional: true
-   domain: message
    id: learning
    optional: true
    hide: ${ str(adapt) == 'None' }
-   domain: message
    id: frames
    optional: true
-   domain: message
    id: response
    optional: true

asserts:
-   ${ neuralphy.grc.estimator_is_a_method_or_a_readable_model(estimator) }
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem", optional=True) }
-   ${ all(map(neuralphy.grc.model_is_found_and_readable, modems, ["modem"] * len(modems))) }
-   ${ 1 <= antennas <= 8 }
-   ${ fft_len >= 16 and fft_len % 2 == 0 }
-   ${ 0 < cp_len <= fft_len }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.ofdm_rx(
            fft_len=${fft_len},
            cp_len=${cp_len},
            packet_length_tag_key=${packet_length_tag_key},
            packet_num_tag_key=${packet_num_tag_key},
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
            debug_log=${debug_log},
            scramble_bits=${scramble_bits},
            modem=${grc.code_of(modem)},
            code=${code},
            estimator=${grc.code_of(estimator)},
            sample_rate=${sample_rate},
            adapt=${adapt},
            save_path=${save_path},
            force=${force},
            seed=${seed},
            antennas=${antennas},
            modems=${modems})
    callbacks:
    - <%! from neuralphy import grc %>hold(${grc.code_of(modem)})

documentation: |-
    Finds OFDM frames at any gain, and gives the packets that pass their CRC, as a tagged stream of bytes and as PDUs. Each has its packet_num, snr_db, carrier_offset (cycles a sample), evm and rx_sample.

    Modem and Code: with both None, the block reads the frame of the stock OFDM Transmitter. Setting either one selects our own frame, whose header names the code. A modem is a name such as qam-16 or gs-64, a file, or the ID of a Modem variable or of a stock constellation object. Frames that were sent with another modem are logged and counted as foreign.

    More Modems: a list, such as ["qpsk", "gs-64"], of others that the transmitter may change to. Each header picks one, and the packet has its rx_modem and rx_code.

    Antennas: one input for each, up to 8. They must share a clock and an oscillator.

    Payload Modulation, Header Modulation, Scramble Bits: as in the stock block. They apply to the stock frame.

    Length Tag Key and Number Tag Key: the tags that give each packet's length in bytes and its number.

    Estimator: the channel estimator, which is learned, lmmse, ls, or the name or file of a model. The default, auto, is the shipped network on the default carriers, and LMMSE on others.

    Sample Rate: gives each packet an rx_time. A USRP's rx_rate tag does the same. An rx_time tag that shows missing samples is counted as a gap.

    Log Each Packet: writes a line for each packet to GNU Radio's log.

    Adapt Demapper: learns how an amplifier or a mixer has moved the points, on its own thread, from the packets that pass their CRC.

    Save As, Replace File and Seed: as in the Adaptive Demapper block, whose save and learning ports this block has too.

    FFT Length and Cyclic Prefix Length: in samples.

    Occupied Carriers, Pilot Carriers, Pilot Symbols, Sync Word 1, Sync Word 2: as in the stock block. Left empty, they are the 48 data carriers and 4 pilots of 802.11a, with the stock sync words. Both ends must agree.

    The symbols and channel ports give a recent frame's equalised symbols and response, for the message inputs of Qt sinks. The counters port gives the frames found, delivered, failed, dropped and foreign, and the gaps. The frames port gives every frame, failed ones too, as a PDU of its equalised symbols with its status and the reason for it. The response port gives a recent frame's estimated channel in dB, with a row for each symbol, for a Time Raster Sink with as many columns as the FFT.

file_format: 1
