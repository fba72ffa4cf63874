id: neuralphy_wifi_tx
label: Wi-Fi Transmitter
category: '[NeuralPHY]/Wi-Fi'
flags: [python]

parameters:
-   id: rate
    label: Rate (Mb/s)
    dtype: real
    default: '6'
-   id: bandwidth
    label: Bandwidth
    dtype: real
    default: 20e6
    options: [20e6, 10e6, 5e6]
    option_labels: [20 MHz, 10 MHz, 5 MHz]
-   id: level
    label: Level
    dtype: real
    default: '0.2'
-   id: packet_length_tag_key
    label: Length Tag Key
    dtype: string
    default: packet_len
-   id: burst_tags
    label: Burst Tags
    dtype: bool
    default: 'True'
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
-   ${ bandwidth in (20e6, 10e6, 5e6) }
-   ${ rate * 20e6 / bandwidth in (6, 9, 12, 18, 24, 36, 48, 54) }
-   ${ 0 < level <= 1 }

templates:
    imports: import neuralphy
    make: |-
        neuralphy.blocks.wifi_tx(
            rate=${rate},
            bandwidth=${bandwidth},
            level=${level},
            packet_length_tag_key=${packet_length_tag_key},
            burst_tags=${burst_tags},
            test_pattern=${test_pattern},
            debug_log=${debug_log})
    callbacks:
    - set_rate(${rate})

documentation: |-
    Makes an 802.11a/g/p frame of each PSDU of up to 4,095 bytes. A PSDU is a MAC frame that ends in its FCS, which neuralphy.wifi.with_fcs adds. They come as a tagged stream of bytes, as PDUs, or both. There is no MAC: the block does not listen before it sends.

    Rate (Mb/s): 6, 9, 12, 18, 24, 36, 48 or 54 at 20 MHz; half of those at 10 MHz, and a quarter at 5 MHz. It can follow a variable.

    Bandwidth: of the channel. The radio's sample rate must be the same.

    Level: the RMS amplitude; I and Q then stay within 1.

    Length Tag Key: gives each packet's length in bytes. Each burst leaves with its length in samples under the same key, and with the packet's other tags, such as tx_time.

    Burst Tags: tx_sob and tx_eob, with 64 zeros inside each, so that a USRP sends each burst at once and whole.

    Test Pattern: each packet gives only its size, and a payload that the receiver can work out is sent in its place. The Dataset Sink then has the true bits of failed frames too.

    Log Each Packet: writes a line for each to GNU Radio's log.

file_format: 1
