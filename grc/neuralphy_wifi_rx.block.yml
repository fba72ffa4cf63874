id: neuralphy_wifi_rx
label: Wi-Fi Receiver
category: '[NeuralPHY]/Wi-Fi'
flags: [python]

parameters:
-   id: bandwidth
    label: Bandwidth
    dtype: real
    default: 20e6
    options: [20e6, 10e6, 5e6]
    option_labels: [20 MHz, 10 MHz, 5 MHz]
-   id: estimator
    label: Estimator
    dtype: file_open
    default: auto
-   id: antennas
    label: Antennas
    dtype: int
    default: '1'
    hide: ${ 'part' if antennas == 1 else 'none' }
-   id: packet_length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
-   id: debug_log
    label: Log Each Packet
    dtype: enum
    default: 'False'
    options: ['False', 'True']
    option_labels: ['No', 'Yes']
    hide: part

inputs:
-   domain: stream
    dtype: complex
    multiplicity: ${ antennas }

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
    id: frames
    optional: true

asserts:
-   ${ neuralphy.grc.estimator_is_a_method_or_a_readable_model(estimator) }
-   ${ bandwidth in (20e6, 10e6, 5e6) }
-   ${ 1 <= antennas <= 8 }

templates:
    imports: <%! from neuralphy import grc %>${grc.imports(id)}
    make: |-
        <%! from neuralphy import grc %>\
        neuralphy.blocks.wifi_rx(
            bandwidth=${bandwidth},
            estimator=${grc.code_of(estimator)},
            antennas=${antennas},
            packet_length_tag_key=${packet_length_tag_key},
            debug_log=${debug_log})

documentation: |-
    Finds 802.11a/g/p frames at any gain and at all eight rates, and gives those that pass their FCS, as a tagged stream of bytes and as PDUs. A packet is the PSDU, with its FCS. Each has its snr_db, carrier_offset (cycles a sample), evm, rx_sample, rx_time, rx_modem and rx_code. Frames of 802.11n and later are counted as foreign.

    Bandwidth: of the channel. The samples must come at this rate.

    Estimator: the channel estimator, as a method, a model's name or a path.

    Antennas: one input for each, up to 8. They must share a clock and an oscillator.

    Length Tag Key: the tag that gives each packet's length in bytes.

    Log Each Packet: writes a line for each to GNU Radio's log.

    The symbols and channel ports give a recent frame's equalised symbols and response, for the message inputs of Qt sinks. The counters port gives the frames found, delivered, failed, dropped and foreign, and the gaps. The frames port gives every frame, failed ones too, as a PDU of its equalised symbols with its status and the reason for it.

file_format: 1
