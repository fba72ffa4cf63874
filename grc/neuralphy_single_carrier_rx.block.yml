id: neuralphy_single_carrier_rx
label: Single-Carrier Receiver
category: '[NeuralPHY]/Single Carrier'
flags: [python]

parameters:
-   id: modem
    label: Modem
    dtype: file_open
    default: qpsk
-   id: modems
    label: More Modems
    dtype: raw
    default: '[]'
    hide: ${ 'none' if modems else 'part' }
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
-   id: antennas
    label: Antennas
    dtype: int
    default: '1'
    hide: ${ 'part' if antennas == 1 else 'none' }
-   id: packet_length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
-   id: packet_num_tag_key
    label: Number Tag Key
    dtype: string
    default: packet_num
    hide: part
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

asserts:
-   ${ neuralphy.grc.model_is_found_and_readable(modem, "modem") }
-   ${ samples_per_symbol is None or samples_per_symbol in range(2, 65) }
-   ${ rolloff is None or 0.05 <= rolloff <= 1 }
-   ${ all(map(neuralphy.grc.model_is_found_and_readable, modems, ["modem"] * len(modems))) }
-   ${ 1 <= antennas <= 8 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.single_carrier_rx(
            modem=${grc.code_of(modem)},
            code=None,
            samples_per_symbol=${samples_per_symbol},
            rolloff=${rolloff},
            sample_rate=${sample_rate},
            antennas=${antennas},
            modems=${modems},
            packet_length_tag_key=${packet_length_tag_key},
            packet_num_tag_key=${packet_num_tag_key},
            debug_log=${debug_log},
            adapt=${adapt},
            save_path=${save_path},
            force=${force},
            seed=${seed})
    callbacks:
    - <%! from neuralphy import grc %>hold(${grc.code_of(modem)})

documentation: |-
    Finds single-carrier frames at any gain, recovers their timing and carrier, equalises them, and gives the packets that pass their CRC, as a tagged stream of bytes and as PDUs. Each has its packet_num, snr_db, carrier_offset (cycles a sample), evm, rx_sample, rx_modem and rx_code. Give it the radio's samples as they are: it has its own matched filter.

    Modem: the transmitter's, as a name, a file or a variable. Each header names its code. Frames that were sent with another modem are logged and counted as foreign.

    More Modems: a list, such as ["qpsk", "gs-64"], of others that the transmitter may change to.

    Samples/Symbol and Roll-off: of the root-raised-cosine pulse. None means those of a trained transmitter, and otherwise 4 and 0.25. Both ends must agree.

    Antennas: one input for each, up to 8. They must share a clock and an oscillator.

    Length Tag Key and Number Tag Key: the tags that give each packet's length in bytes and its number.

    Sample Rate: gives each packet an rx_time. A USRP's rx_rate tag does the same. An rx_time tag that shows missing samples is counted as a gap.

    Log Each Packet: writes a line for each to GNU Radio's log.

    Adapt Demapper: learns how an amplifier or a mixer has moved the points, on its own thread, from the packets that pass their CRC.

    Save As, Replace File and Seed: as in the Adaptive Demapper block, whose save and learning ports this block has too.

    The symbols and channel ports give a recent frame's equalised symbols and response, for the message inputs of Qt sinks. The counters port gives the frames found, delivered, failed, dropped and foreign, and the gaps. The frames port gives every frame, failed ones too, as a PDU of its equalised symbols with its status and the reason for it.

file_format: 1
